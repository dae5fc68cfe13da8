package record

import (
	"fmt"
	"strings"
	"testing"
)

// triedHeads reads one word for each revision: "good", or an input with "!" if it failed, or "INPUT>N" for its rollback to N.
func triedHeads(limit int, words string) (heads []Head) {
	for i, word := range strings.Fields(words) {
		head := Head{Number: i + 1, Status: Healthy, Description: ApplyDescription, History: limit}
		input, target, isRollback := strings.Cut(strings.TrimSuffix(word, "!"), ">")
		if input != "good" {
			head.Origin.Try.Input = input
		}
		if isRollback {
			head.Description = "rollback to " + target
		}
		if strings.HasSuffix(word, "!") {
			head.Status = Failed
		}
		heads = append(heads, head)
	}
	return heads
}

func TestEarlierTriesOfAnInputExpireFirst(t *testing.T) {
	for words, want := range map[string]string{
		"good good a! a>2 a!":         "[1 2 5]",
		"good good a! a>2 a! a>2":     "[1 2 5 6]",
		"good good a! a>2! a! a>2 a":  "[1 2 7]",
		"good a! a>1 b! b>3 b!":       "[1 2 3 6]",
		"good a! a>1 good a!":         "[2 3 4 5]",
		"good a! a>1 a! a>3":          "[2 3 4 5]",
		"a>0 a! a>1 a!":               "[1 4]",
		"good a a":                    "[1 2 3]",
		"good good! good>1 good! a!":  "[2 3 4 5]",
		"good good good good good a!": "[3 4 5 6]",
	} {
		keep, _ := Expired(triedHeads(4, words))
		var numbers []int
		for _, head := range keep {
			numbers = append(numbers, head.Number)
		}
		if got := fmt.Sprint(numbers); got != want {
			t.Errorf("%s: it keeps %s, want %s", words, got, want)
		}
	}
}
