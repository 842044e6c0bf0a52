package reloader

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// maxPatternSize bounds an expression, since each stays in memory and is tried on every source.
const maxPatternSize = 1024

// A reloadList chooses sources of one kind by name.
type reloadList struct {
	kind          api.SourceKind
	names, except []string
	expressions   []*regexp.Regexp
}

// add takes an entry of the annotation.
func (l *reloadList) add(entry string) error {
	if len(validation.IsDNS1123Subdomain(entry)) == 0 {
		l.names = append(l.names, entry)
		return nil
	}
	if namespace, name, _ := strings.Cut(entry, "/"); len(validation.IsDNS1123Label(namespace)) == 0 && name != "" {
		return fmt.Errorf(`write the name alone, `+
			`or name a source in another namespace in %s as "NAMESPACE/%s/NAME"`, api.IncludeAnnotation, l.kind)
	}
	if len(l.expressions) == workload.MaxPatterns {
		return workload.ErrTooManyPatterns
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
		l.expressions = append(l.expressions, expression)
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

// Kind implements workload.Pattern.
func (l reloadList) Kind() api.SourceKind { return l.kind }

// Matches implements workload.Pattern.
func (l reloadList) Matches(name string) bool {
	matches := func(e *regexp.Regexp) bool { return e.MatchString(name) }
	listed := slices.Contains(l.names, name) || slices.ContainsFunc(l.expressions, matches)
	return listed && !slices.Contains(l.except, name)
}
