package source

import (
	"maps"
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
)

// Content is what a selection finds in a source.
type Content struct {
	Digest api.Digest
	// Lacks are the needed keys that the source does not have.
	Lacks KeySet
}

func (s Selection) content(key *digest.Key, ref api.Ref, data map[string][]byte) Content {
	has := func(key string) bool { _, ok := data[key]; return ok }
	content := Content{Lacks: KeysOf(slices.DeleteFunc(s.Needs.List(), has)...)}

	keys := slices.DeleteFunc(s.Keys.List(), func(key string) bool { return !has(key) })
	switch {
	case s.Keys == "":
		keys = slices.Sorted(maps.Keys(data))
	case len(keys) == 0:
		// To the pod, this is the same as no source.
		return content
	}
	content.Digest = key.Content(ref, keys, data)
	return content
}
