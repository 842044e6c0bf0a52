package setting

import (
	"fmt"
	"slices"
	"strings"

	"github.com/restamp/restamp/internal/api"
)

// StrayKeys complains about the keys of restamp's that are unknown, or have no effect where they are.
// Holds are left to HoldOf, since a hold holds wherever it is.
//
// A label that belongs on another kind of object passes, since charts put their common labels on everything.
func (p Place) StrayKeys(labels, annotations map[string]string) (complaints []string) {
	for _, key := range api.Union(ownKeys(labels), ownKeys(annotations)) {
		_, isLabel := labels[key]
		_, isAnnotation := annotations[key]
		switch {
		case len(complaints) == MaxComplaints, looksLikeHold(key):
		case key == api.HashAnnotation, key == api.PinsAnnotation:
		case key == api.RecordAnnotation, key == api.EnabledByAnnotation:
		case key == p.label() && !isLabel && p != OnWorkload:
			// On a workload, the mode of opting in decides.
			complaints = append(complaints, Ineffective(key, "make it a label"))
		case key == api.EnabledLabel, key == api.WatchLabel:
		case !slices.Contains(p.Annotations(), key):
			complaints = append(complaints, p.misplaced(key))
		case !isAnnotation:
			complaints = append(complaints, fmt.Sprintf("%q is a label: move it to metadata.annotations", key))
		}
	}
	return complaints
}

// misplaced words the complaint about a key that the place does not take.
func (p Place) misplaced(key string) string {
	var homes []string
	for _, place := range places() {
		if slices.Contains(place.Annotations(), key) {
			homes = append(homes, string(place))
		}
	}
	if len(homes) == 0 {
		return fmt.Sprintf("unknown key %.80q: %s", key, p.suggest(key))
	}
	return Ineffective(key, "it belongs on "+strings.Join(homes, " or "))
}

func ownKeys(set map[string]string) (keys []string) {
	for key := range set {
		if _, own := nameOf(key); own {
			keys = append(keys, key)
		}
	}
	return keys
}

// nameOf drops the prefix of a key that is meant for restamp, even if that is mistyped.
func nameOf(key string) (name string, own bool) {
	prefix, name, qualified := strings.Cut(key, "/")
	switch {
	case !qualified, !strings.Contains(prefix, "stamp"):
		return "", false
	case strings.HasPrefix(key, api.Prefix), prefix == "restamp":
	case distance(prefix+"/", api.Prefix) > nearMiss:
		return "", false
	}
	return strings.ToLower(name), true
}

// hasWord reports whether the key is under restamp's name, and has one of the words. Only that makes
// restamp act on an unknown key: "roll" is as near to "hold" as a typing mistake, and means the opposite.
func hasWord(key string, words ...string) bool {
	name, own := nameOf(key)
	if !own || !strings.HasPrefix(key, "restamp.") && !strings.HasPrefix(key, "restamp/") {
		return false
	}
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '_' || r == '.' })
	return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(words, part) })
}

// nearMiss is the most edits by which a mistyped key is recognised, for a warning.
const nearMiss = 2

func (p Place) suggest(key string) string {
	name, _ := nameOf(key)
	key = api.Prefix + name
	nearest := slices.MinFunc(userKeys(), func(a, b string) int { return distance(a, key) - distance(b, key) })
	if distance(nearest, key) <= nearMiss+1 {
		return "did you mean " + nearest + "?"
	}
	return "the keys are " + strings.Join(append(p.Annotations(), p.label()), ", ")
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
