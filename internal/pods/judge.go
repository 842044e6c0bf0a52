package pods

import (
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// A Verdict says whether a container has today's content of a source.
type Verdict uint8

// The verdicts, from the best to the worst.
const (
	// Fresh means that the content was today's for all the time in which the container can have read it.
	Fresh Verdict = iota
	InDoubt
	// Stale means that it was other content for all of that time.
	Stale
)

func (v Verdict) String() string { return [...]string{"fresh", "in doubt", "stale"}[v] }

// A History is what is known of when a source had today's content, for the keys in question.
type History struct {
	// Doubtful is when it may have had other content, and Other the part of that in which it is known to have.
	Doubtful, Other api.Period
	// AsCreated is whether it has not been written since its creation, in the last second of Doubtful.
	AsCreated bool
	// Digest is that of today's content, for a pod that has a pinned copy. It is empty if it is not known.
	Digest api.Digest
}

// WrittenAt is the history that a source's metadata gives. A write that is dated there may have changed only a label,
// so this proves no container stale.
func WrittenAt(written api.Second, asCreated bool) History {
	return History{Doubtful: api.Before(written + 1), AsCreated: asCreated}
}

// During is when the container read what one of its uses consumes.
func (c Container) During(use source.Use) api.Period {
	switch {
	case use.Via == source.Volume && !c.Reloaded.Empty():
		return c.Reloaded
	case use.Via&(source.SubPath|source.Volume) != 0:
		return c.Files
	default:
		return c.Variables
	}
}

// Judge is for one of the container's uses.
func (c Container) Judge(use source.Use, h History) Verdict {
	read := c.During(use)
	// Most releases create a source and its pods in the same second. A kubelet that has taken until a later second
	// to start the container did not read the source, and see it replaced, within the first.
	createdTogether := h.AsCreated && use.Required && read.From == h.Doubtful.Until-1 && read.Until != h.Doubtful.Until
	switch {
	case !read.Overlaps(h.Doubtful), createdTogether:
		return Fresh
	case read.Within(h.Other):
		return Stale
	default:
		return InDoubt
	}
}

// Judge is the worst verdict on the pod's containers, for a use by the pod's workload.
func (p Pod) Judge(use source.Use, h History) Verdict {
	worst := Fresh
	namesSource := false
	for _, c := range p.Containers {
		if use.Via&source.Include != 0 {
			// The app is taken to read an included source as it starts.
			worst = max(worst, c.Judge(source.Use{Via: source.Include}, h))
		}
		for _, own := range c.Uses {
			if own.Ref == use.Ref && own.Via&use.Via != 0 {
				namesSource = true
				worst = max(worst, c.Judge(own, h))
			}
		}
	}

	// A pinned pod names its copy in place of the source.
	pin, pinned := p.Pins.Parse().Find(use.Entry(p.Namespace))
	if pinned && !namesSource && !p.Finished && h.Digest != "" && pin.Digest != h.Digest {
		return Stale
	}
	return worst
}

// Consumes reports whether some container names the source itself, and not a copy.
func (p Pod) Consumes(ref api.Ref) bool {
	return slices.ContainsFunc(p.Containers, func(c Container) bool {
		return slices.ContainsFunc(c.Uses, func(use source.Use) bool { return use.Ref == ref })
	})
}

// NotFresh returns those of the pods that are stale or in doubt.
func NotFresh(pods []Pod, use source.Use, h History) []Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(p Pod) bool { return p.Judge(use, h) == Fresh })
}

// Names lists the pods' names in order.
func Names(pods []Pod) (names []string) {
	for _, p := range pods {
		names = append(names, p.Name)
	}
	return api.Union(names, nil)
}
