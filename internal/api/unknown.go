package api

import (
	"fmt"
	"slices"
	"strings"
)

// UnknownKeys complains about the first keys that have restamp's prefix but no meaning.
func UnknownKeys(sets ...map[string]string) []string {
	var keys, complaints []string
	for _, set := range sets {
		for key := range set {
			if strings.HasPrefix(key, Prefix) && key != HashAnnotation && key != RecordAnnotation && !slices.Contains(userKeys(), key) {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	for _, key := range keys[:min(len(keys), MaxComplaints)] {
		complaints = append(complaints, fmt.Sprintf("unknown key %.80q: %s", key, suggest(key)))
	}
	return complaints
}

func suggest(key string) string {
	const nearMiss = 3
	lower := strings.ToLower(key)
	nearest := slices.MinFunc(userKeys(), func(a, b string) int { return distance(a, lower) - distance(b, lower) })
	if distance(nearest, lower) <= nearMiss {
		return "did you mean " + nearest + "?"
	}
	return "the keys are " + strings.Join(userKeys(), ", ")
}

// distance is Levenshtein's.
func distance(a, b string) int {
	row := make([]int, len(a)+1)
	for i := range row {
		row[i] = i
	}
	for j := range len(b) {
		diagonal := row[0]
		row[0]++
		for i := range len(a) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[i+1] = row[i+1], min(diagonal, row[i]+1, row[i+1]+1)
		}
	}
	return row[len(a)]
}
