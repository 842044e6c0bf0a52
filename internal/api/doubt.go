package api

import (
	"slices"
	"strings"
)

// A Doubt is a period in which a source may have had other content than its entry's digest.
// The containers that read it then are in doubt. The watcher drops the note once it finds none.
type Doubt struct {
	Period
	// NoRollout is whether such containers are only reported, as after an opt-in.
	NoRollout bool `json:"noRollout,omitempty"`
}

// Earlier is the content from before the change that restamp last rolled for.
type Earlier struct {
	Digest Digest `json:"digest"`
	// Hash is that of the pods that were created on it.
	Hash Hash `json:"hash,omitempty"`
	// Until is a time up to which the source is known to have had it.
	Until Second `json:"until"`
}

// Nodes is a set of nodes, held as one string so that it is small and comparable.
type Nodes string

// AnyNode stands for nodes that have not been listed yet, or are too many to name.
const AnyNode Nodes = "*"

// NodesOf makes a set.
func NodesOf(names []string) Nodes {
	const mostNodes = 20
	names = Union(names, nil)
	if len(names) > mostNodes {
		return AnyNode
	}
	return Nodes(strings.Join(names, ","))
}

// Has reports whether the node is in the set.
func (n Nodes) Has(name string) bool {
	return name != "" && (n == AnyNode || slices.Contains(strings.Split(string(n), ","), name))
}

// Among narrows the set to those of the named nodes.
func (n Nodes) Among(names []string) Nodes {
	return NodesOf(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !n.Has(name) }))
}
