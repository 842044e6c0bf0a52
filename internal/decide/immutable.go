package decide

import (
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// A node keeps serving an immutable source's content for as long as any of its pods names the source. If that is
// deleted and created with other content, new pods there get the old content too, so a rollout cannot help.

// replacesImmutable reports whether the entry is of such a source, and the pods would get the content from their node.
func (found *finding) replacesImmutable(then api.Entry) bool {
	replaced := then.Immutable && then.UID != found.ifRolled.UID && then.Digest != found.ifRolled.Digest
	return replaced && found.servedByNode()
}

func (found *finding) servedByNode() bool {
	getsCopy := found.Use.Pinned && found.Meta.Watch == api.Watched
	return !getsCopy && !found.Use.Excluded && found.Use.Via != source.Include
}

// cachedOn has the nodes on which pods that start now would get earlier content.
func (found *finding) cachedOn(then api.Entry, stored *api.Record) api.Nodes {
	if then.Ref == "" && stored != nil {
		// A node keeps the whole source, so an entry for other keys of it will do.
		ofSource := func(e api.Entry) bool { return e.Ref == found.ifRolled.Ref }
		if i := slices.IndexFunc(stored.Entries, ofSource); i >= 0 {
			then = stored.Entries[i]
		}
	}
	if found.replacesImmutable(then) {
		return api.AnyNode
	}
	return then.CachedOn
}

// judgeReplacement records the new content, and leaves the pods as they are.
func (f *Facts) judgeReplacement(found *finding) {
	_, listed := f.Pods.Holders[found.Use.Ref]
	switch {
	case f.Pods.Unknowable:
	case !listed:
		found.needsHolders = true
	default:
		found.accept()
	}
}

// judgeCached drops the nodes that no longer have a pod that names the source.
// Any pod that such a node gets from then on has the new content.
func (f *Facts) judgeCached(found *finding) {
	entries := []*api.Entry{&found.ifNoRollout}
	if found.ifRolled != nil {
		entries = append(entries, found.ifRolled)
	}
	_, listed := f.Pods.Holders[found.Use.Ref]
	for _, entry := range entries {
		switch {
		case entry.CachedOn == "":
		case f.Pods.Unknowable:
			entry.CachedOn = ""
		case listed:
			entry.CachedOn = entry.CachedOn.Among(f.Pods.Holders.Nodes(found.Use.Ref))
		default:
			found.needsHolders = true
		}
	}
}
