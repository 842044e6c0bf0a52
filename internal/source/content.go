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
	// Former is the digest of the selection's Former keys.
	Former api.Digest
	// Lacks are the needed keys that the source does not have.
	Lacks KeySet
	// Tags has one for each of Names. Both are empty for a selection of one key, and for too many.
	Names KeySet
	Tags  api.Tags
}

// data is a source's values, for as long as it takes to digest them.
type data struct {
	values map[string][]byte
	// binary lists the keys of a ConfigMap's binaryData.
	binary []string
}

func (d data) has(key string) bool { _, ok := d.values[key]; return ok }

func (s Selection) content(key *digest.Key, ref api.Ref, d data) Content {
	notText := slices.DeleteFunc(s.NeedsText.List(), func(key string) bool { return !slices.Contains(d.binary, key) })
	content := Content{Lacks: KeysOf(append(slices.DeleteFunc(s.Needs.List(), d.has), notText...)...)}
	if s.Former != "" {
		content.Former = s.former().content(key, ref, d).Digest
	}

	keys := slices.DeleteFunc(s.Keys.List(), func(key string) bool { return !d.has(key) })
	switch {
	case s.Keys == "":
		keys = slices.Sorted(maps.Keys(d.values))
	case len(keys) == 0:
		// To the pod, this is the same as no source.
		return content
	}
	content.Digest = key.Content(ref, keys, d.values)
	if len(s.Keys.List()) != 1 && len(keys) <= api.MaxTags {
		content.Names, content.Tags = KeysOf(keys...), key.Tags(ref, keys, d.values)
	}
	return content
}

// Named returns the names behind some of the tags, whatever values those had.
func (c Content) Named(tags api.Tags) (names []string) {
	for i, key := range c.Names.List() {
		for j := range tags.Count() {
			own, _ := c.Tags.At(i)
			if name, _ := tags.At(j); name == own {
				names = append(names, key)
				break
			}
		}
	}
	return names
}
