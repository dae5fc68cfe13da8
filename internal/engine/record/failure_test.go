package record

import (
	"strconv"
	"strings"
	"testing"
)

func TestLastFailure(t *testing.T) {
	// A word is NUMBER:STATUS, and :TARGET follows for a rollback.
	for history, want := range map[string]int{
		"1:healthy":                                  0,
		"1:pending":                                  0,
		"1:healthy 2:timeout":                        2,
		"1:failed 2:healthy":                         0,
		"1:failed 2:removed:0":                       1,
		"7:healthy 8:failed 9:healthy:7":             8,
		"1:healthy 2:pending 3:healthy:1":            2,
		"1:healthy 2:failed 3:pending:1":             2,
		"1:healthy 2:failed 3:failed:1 4:healthy:1":  2,
		"1:healthy 2:failed 3:healthy:1 4:healthy":   0,
		"1:healthy 2:failed 3:healthy:1 4:healthy:2": 0,
		"1:healthy 2:failed 3:healthy:1 4:failed:2":  4,
		"1:healthy 2:healthy 3:healthy:1":            0,
		"1:healthy 2:healthy 3:failed:1":             3,
		"1:healthy 2:failed 4:healthy:1":             0,
	} {
		var heads []Head
		for word := range strings.FieldsSeq(history) {
			parts := strings.Split(word, ":")
			head := Head{Status: Status(parts[1]), Description: ApplyDescription}
			head.Number, _ = strconv.Atoi(parts[0])
			if len(parts) == 3 {
				target, _ := strconv.Atoi(parts[2])
				head.Description = RollbackDescription(target)
			}
			heads = append(heads, head)
		}
		got := 0
		if i, found := LastFailure(heads); found {
			got = heads[i].Number
		}
		if got != want {
			t.Errorf("%s: got revision %d, want %d", history, got, want)
		}
	}
}
