package source

import (
	"errors"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/restamp/restamp/internal/api"
)

// An Exclusion chooses uses: those of a kind whose name matches a pattern, or with the zero value, all volumes.
type Exclusion struct {
	Pattern api.Ref
	// Key is empty unless it chooses only that one of their keys.
	Key string
}

var errExclusion = errors.New(`write "secret/NAME", "secret/NAME/KEY", "configmap/PREFIX-*" or "volumes"`)

// ParseExclusion reads one item of the exclude annotation of a workload in home.
func ParseExclusion(text, home string) (Exclusion, error) {
	if strings.EqualFold(text, "volumes") || strings.EqualFold(text, "volume") {
		return Exclusion{}, nil
	}
	if pattern, ok := parsePattern(text, home); ok {
		return Exclusion{Pattern: pattern}, nil
	}
	source, key := path.Split(text)
	pattern, ok := parsePattern(strings.TrimSuffix(source, "/"), home)
	if !ok || pattern.Kind == api.SecretProviderClass || len(validation.IsConfigMapKey(key)) > 0 {
		return Exclusion{}, errExclusion
	}
	return Exclusion{Pattern: pattern, Key: key}, nil
}

func parsePattern(text, home string) (api.Ref, bool) {
	pattern, ok := api.SplitRef(text, home)
	example := pattern
	example.Name = strings.NewReplacer("*", "x", "?", "x").Replace(pattern.Name)
	return pattern, ok && example.Valid()
}

// Matches reports whether it chooses the use, or one of its keys.
func (e Exclusion) Matches(use Use) bool {
	if e == (Exclusion{}) {
		return use.Via == Volume
	}
	// The pattern is a valid name with wildcards, so it cannot be malformed.
	named, _ := path.Match(e.Pattern.Name, use.Name)
	hasKey := e.Key == "" || use.Keys == "" || slices.Contains(use.Keys.List(), e.Key)
	return named && hasKey && use.Kind == e.Pattern.Kind && use.Namespace == e.Pattern.Namespace
}

// Excluding returns the use with the exclusions applied.
func (u Use) Excluding(exclusions []Exclusion) Use {
	var keys []string
	for _, e := range exclusions {
		switch {
		case !e.Matches(u):
		case e.Key == "":
			u.Excluded = true
		default:
			keys = append(keys, e.Key)
		}
	}
	u.Except = KeysOf(keys...)
	if u.Excluded || u.Except != "" && u.Except == u.Keys {
		u.Excluded = true
		u.Except = ""
	}
	return u
}
