// Package spelling suggests what a misspelt word was meant to be.
package spelling

import "strings"

// Closest returns the candidate that word is most likely a misspelling of, or "". The first wins a tie.
func Closest(word string, candidates []string) string {
	best, bestDistance := "", min(len(word)/4+1, 3)+1
	for _, candidate := range candidates {
		if max(len(word)-len(candidate), len(candidate)-len(word)) >= bestDistance {
			continue
		}
		if distance := editDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			replace := previous[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

// Slip is [Closest] for when a wrong guess would refuse good input: the word must be at most one edit away.
func Slip(word string, candidates []string) string {
	if meant := Closest(word, candidates); meant != "" && editDistance(strings.ToLower(word), strings.ToLower(meant)) <= 1 {
		return meant
	}
	return ""
}
