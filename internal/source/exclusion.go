package source

import (
	"errors"
	"path"
	"strings"

	"github.com/restamp/restamp/internal/api"
)

// An Exclusion reports whether a use must never trigger a rollout.
type Exclusion func(Use) bool

var errExclusion = errors.New(`write "secret/NAME", "configmap/PREFIX-*" or "volumes"`)

// ParseExclusion reads one item of the exclude annotation of a workload in home.
func ParseExclusion(text, home string) (Exclusion, error) {
	if strings.EqualFold(text, "volumes") || strings.EqualFold(text, "volume") {
		return func(use Use) bool { return use.Via == Volume }, nil
	}
	pattern, ok := api.SplitRef(text, home)
	example := pattern
	example.Name = strings.NewReplacer("*", "x", "?", "x").Replace(pattern.Name)
	if !ok || !example.Valid() {
		return nil, errExclusion
	}
	return func(use Use) bool {
		// The pattern is a valid name with wildcards, so it cannot be malformed.
		named, _ := path.Match(pattern.Name, use.Name)
		return named && use.Kind == pattern.Kind && use.Namespace == pattern.Namespace
	}, nil
}
