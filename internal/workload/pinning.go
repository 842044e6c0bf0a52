package workload

import (
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// Pinning is the kinds of source that an installation may pin.
type Pinning struct{ ConfigMaps, Secrets bool }

// On reports whether any kind may be pinned.
func (p Pinning) On() bool { return p != Pinning{} }

// Allows reports whether that kind may.
func (p Pinning) Allows(kind api.SourceKind) bool {
	return kind == api.ConfigMap && p.ConfigMaps || kind == api.Secret && p.Secrets
}

// HasRevisions reports whether restamp knows where the kind keeps its revisions.
func (k *Kind) HasRevisions() bool { return k.BuiltIn() || k.IsArgoRollout() }

// Pinned reports whether the present revision has pins, or the next is to.
func (v *View) Pinned() bool {
	return v.Pins != "" || slices.ContainsFunc(v.Uses, func(use source.Use) bool { return use.Pinned })
}
