package monitoring_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/release"
)

const monitoringPage = root + "/docs/monitoring.md"

var (
	// inProse finds metrics by their prefixes.
	inProse = regexp.MustCompile(`\b(?:restamp|go|process)_[a-z][a-z0-9_]*`)
	// inQuery finds any metric, since each has matchers.
	inQuery = regexp.MustCompile(`\w+\{`)
)

func TestEveryNamedMetricExists(t *testing.T) {
	t.Parallel()
	// A vector is not served until it has a sample, so a scrape is not enough.
	existing := slices.Concat(declared(t), scraped(t))
	check := func(where string, names []string) {
		for _, name := range names {
			if name = strings.TrimSuffix(name, "{"); !slices.Contains(existing, name) {
				t.Errorf("%s names %s, which restamp does not have", where, name)
			}
		}
	}
	expressions := queries(t)
	for _, r := range rules(t) {
		expressions = append(expressions, r.Expr)
	}
	for _, expression := range expressions {
		names := inQuery.FindAllString(expression, -1)
		if len(names) == 0 {
			t.Errorf("%s is not narrowed to a release", expression)
		}
		check(expression, names)
	}
	pages := slices.Concat(must(filepath.Glob(root+"/docs/*.md"))(t), must(filepath.Glob(root+"/docs/contributing/*.md"))(t))
	for _, file := range append(pages, root+"/README.md", root+"/manifests/chart/files/dashboard.json") {
		check(filepath.Base(file), inProse.FindAllString(string(must(os.ReadFile(file))(t)), -1))
	}
}

func TestManualListsEveryMetric(t *testing.T) {
	t.Parallel()
	page := string(must(os.ReadFile(monitoringPage))(t))
	for _, name := range declared(t) {
		if !strings.Contains(page, "| `"+name+"` |") {
			t.Errorf("%s has no row for %s", filepath.Base(monitoringPage), name)
		}
	}
}

// declared returns the names that internal/metrics spells out.
func declared(t *testing.T) []string {
	t.Helper()
	var names []string
	for _, path := range must(filepath.Glob(root + "/internal/metrics/*.go"))(t) {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		for node := range ast.Preorder(must(parser.ParseFile(token.NewFileSet(), path, nil, 0))(t)) {
			if literal, ok := node.(*ast.BasicLit); ok && strings.HasPrefix(literal.Value, `"restamp_`) {
				names = append(names, strings.Trim(literal.Value, `"`))
			}
		}
	}
	if len(names) == 0 {
		t.Fatal("internal/metrics declares no metric")
	}
	return names
}

// scraped returns the names that a running restamp serves.
func scraped(t *testing.T) []string {
	t.Helper()
	stopLater := func(stop func() error) {
		t.Cleanup(func() {
			if err := stop(); err != nil {
				t.Error(err)
			}
		})
	}
	binary := must(release.Build(t.Context(), false))(t)
	c := must(cluster.Start(t.Context(), cluster.Options{Bare: true}))(t)
	stopLater(c.Stop)
	r := must(release.Install(t.Context(), c, release.Options{Binary: binary}))(t)
	stopLater(r.Close)

	var names []string
	for _, sample := range must(must(r.Start(t.Context()))(t).Metrics(t.Context()))(t) {
		names = append(names, string(sample.Metric[model.MetricNameLabel]))
	}
	return names
}
