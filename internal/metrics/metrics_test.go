package metrics

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
)

//go:embed testdata/metrics.txt
var golden string

// A catalogue notes what is registered. A registry would not show a vector that has no sample yet.
type catalogue struct {
	prometheus.Registerer
	lines []string
}

func (c *catalogue) MustRegister(collectors ...prometheus.Collector) {
	parts := regexp.MustCompile(`fqName: "(\w+)".*variableLabels: (\{.*?\})`)
	for _, collector := range collectors {
		descriptions := make(chan *prometheus.Desc, 1)
		collector.Describe(descriptions)
		match := parts.FindStringSubmatch((<-descriptions).String())
		kind := strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%T", collector), "*prometheus."), "Vec")
		if _, isCensus := collector.(*Census); isCensus {
			kind = "gauge"
		}
		c.lines = append(c.lines, match[1]+match[2]+" "+strings.ToLower(kind)+"\n")
	}
}

// Users' alerts and dashboards depend on these. A line may be added, and none changed or removed.
func TestMetricsStay(t *testing.T) {
	var c catalogue
	New(&c)
	slices.Sort(c.lines)
	if diff := cmp.Diff(golden, strings.Join(c.lines, "")); diff != "" {
		t.Errorf("the metrics (-golden +now):\n%s", diff)
	}
}
