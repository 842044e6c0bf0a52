package source

import (
	"errors"
	"path"
	"strings"

	"github.com/restamp/restamp/internal/api"
)

// An Exclusion chooses uses: those of a kind whose name matches a pattern, or with the zero value, all volumes.
type Exclusion struct{ pattern api.Ref }

var errExclusion = errors.New(`write "secret/NAME", "configmap/PREFIX-*" or "volumes"`)

// ParseExclusion reads one item of the exclude annotation of a workload in home.
func ParseExclusion(text, home string) (Exclusion, error) {
	if strings.EqualFold(text, "volumes") || strings.EqualFold(text, "volume") {
		return Exclusion{}, nil
	}
	pattern, ok := api.SplitRef(text, home)
	example := pattern
	example.Name = strings.NewReplacer("*", "x", "?", "x").Replace(pattern.Name)
	if !ok || !example.Valid() {
		return Exclusion{}, errExclusion
	}
	return Exclusion{pattern}, nil
}

// Matches reports whether it chooses the use.
func (e Exclusion) Matches(use Use) bool {
	if e == (Exclusion{}) {
		return use.Via == Volume
	}
	// The pattern is a valid name with wildcards, so it cannot be malformed.
	named, _ := path.Match(e.pattern.Name, use.Name)
	return named && use.Kind == e.pattern.Kind && use.Namespace == e.pattern.Namespace
}
