package workload

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// Limits on the patterns of one list. Each stays in memory, and is tried on every source.
const (
	maxPatterns    = 16
	maxPatternSize = 1024
)

var errTooManyPatterns = fmt.Errorf("the limit is %d patterns", maxPatterns)

// Patterns choose sources of one kind by name, whether or not the pod refers to them.
type Patterns struct {
	Kind   api.SourceKind
	Except []string

	names       []string
	expressions []*regexp.Regexp
}

// add takes an entry of one of Reloader's reload annotations.
func (p *Patterns) add(entry string) error {
	if len(validation.IsDNS1123Subdomain(entry)) == 0 {
		p.names = append(p.names, entry)
		return nil
	}
	if namespace, name, _ := strings.Cut(entry, "/"); len(validation.IsDNS1123Label(namespace)) == 0 && name != "" {
		return fmt.Errorf(`write the name alone, or name a source in another namespace in %s as "NAMESPACE/%s/NAME"`, api.IncludeAnnotation, p.Kind)
	}
	if len(p.expressions) == maxPatterns {
		return errTooManyPatterns
	}
	// Reloader adds no group, so an alternative is anchored at one end only.
	text := "^" + entry + "$"
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return errors.New("write a name or a regular expression")
	}
	if len(text) > maxPatternSize || size(parsed) > maxPatternSize {
		return fmt.Errorf("the limit is %d characters, with repetitions written out", maxPatternSize)
	}
	expression, err := regexp.Compile(text)
	if err == nil {
		p.expressions = append(p.expressions, expression)
	}
	return err
}

// size estimates the length of the compiled expression.
func size(expression *syntax.Regexp) int {
	n := 1 + len(expression.Rune)/2
	for _, sub := range expression.Sub {
		n += size(sub)
	}
	return n * max(expression.Min, expression.Max, 1)
}

func (p *Patterns) matches(name string) bool {
	return !slices.Contains(p.Except, name) &&
		(slices.Contains(p.names, name) || slices.ContainsFunc(p.expressions, func(e *regexp.Regexp) bool { return e.MatchString(name) }))
}

func (p Patterns) equal(other Patterns) bool {
	return p.Kind == other.Kind && slices.Equal(p.Except, other.Except) &&
		slices.EqualFunc(p.expressions, other.expressions, func(a, b *regexp.Regexp) bool { return a.String() == b.String() })
}

// SamePatterns reports whether two views match the same sources.
func (v *View) SamePatterns(other *View) bool {
	return slices.EqualFunc(v.Patterns, other.Patterns, Patterns.equal)
}

// MatchedKinds are those for which the view has patterns.
func (v *View) MatchedKinds() (kinds []api.SourceKind) {
	for _, p := range v.Patterns {
		kinds = append(kinds, p.Kind)
	}
	return kinds
}

// Matches reports whether one of the view's patterns chooses the source.
func (v *View) Matches(ref api.Ref) bool {
	return ref.Namespace == v.Namespace && slices.ContainsFunc(v.Patterns, func(p Patterns) bool { return p.Kind == ref.Kind && p.matches(ref.Name) })
}

// Including returns the view with a use for each of the sources that its patterns
// choose. Those in its record count too, so that a deletion is noticed.
func (v *View) Including(found []api.Ref) *View {
	if len(v.Patterns) == 0 {
		return v
	}
	found = slices.Clone(found)
	if v.Record != nil {
		for _, entry := range v.Record.Entries {
			if ref, err := api.ParseRef(entry.Ref, v.Namespace); err == nil && entry.Digest != "" {
				found = append(found, ref)
			}
		}
	}
	wider := *v
	wider.Uses, wider.Complaints = slices.Clone(v.Uses), slices.Clone(v.Complaints)
	for _, ref := range found {
		if v.Matches(ref) && !v.names(ref) {
			wider.Uses = append(wider.Uses, source.Use{Ref: ref, Via: source.Include, Condition: source.UnlessIgnored})
		}
	}
	wider.finishUses()
	return &wider
}
