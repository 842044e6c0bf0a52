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
	// Tags has one for each of Names. Both are empty for a selection of one key, and for too many.
	Names KeySet
	Tags  api.Tags
	// Remainder is zero unless the selection has exceptions.
	Remainder api.Remainder
	// FormerDigest is that of the selection's FormerKeys.
	FormerDigest api.Digest
}

// Lacks returns the needed keys that the data does not supply.
func (s Selection) Lacks(d Data) KeySet {
	notText := slices.DeleteFunc(s.NeedsText.List(), func(key string) bool { return !slices.Contains(d.Binary, key) })
	return KeysOf(append(slices.DeleteFunc(s.Needs.List(), d.has), notText...)...)
}

// Content digests the selection.
func (s Selection) Content(key *digest.Key, ref api.Ref, d Data) Content {
	content := Content{Lacks: s.Lacks(d), FormerDigest: s.formerDigest(key, ref, d)}
	keys := slices.DeleteFunc(s.Keys.List(), func(key string) bool { return !d.has(key) })
	if s.Keys == "" {
		keys = slices.Sorted(maps.Keys(d.Values))
	}
	if s.Except != "" {
		remaining := api.Without(keys, s.Except.List())
		content.Remainder = api.Remainder{Except: string(s.Except), Digest: key.Content(ref, remaining, d.Values)}
	}
	if s.Keys != "" && len(keys) == 0 {
		// To the pod, this is the same as no source.
		return content
	}
	content.Digest = key.Content(ref, keys, d.Values)
	if len(s.Keys.List()) != 1 && len(keys) <= api.MaxTags {
		content.Names = KeysOf(keys...)
		content.Tags = key.Tags(ref, keys, d.Values)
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
