package report

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestVerdicts(t *testing.T) {
	for name, tc := range map[string]struct {
		judge func(*Row) *Row
		want  []string
	}{
		"no target":         {func(r *Row) *Row { return r }, []string{"", ""}},
		"at the limit":      {func(r *Row) *Row { return r.AtMost(30) }, []string{"≤ 30 MB", "met"}},
		"over the limit":    {func(r *Row) *Row { return r.AtMost(29) }, []string{"≤ 29 MB", "**missed**"}},
		"under exactly":     {func(r *Row) *Row { return r.Exactly(31) }, []string{"exactly 31 MB", "**missed**"}},
		"Wave not measured": {func(r *Row) *Row { return r.AtMostTimesWave(1) }, []string{"≤ 1.0 × Wave", "not judged"}},
		"behind Wave": {
			func(r *Row) *Row { return r.Add(Wave, 40).AtMostTimesWave(0.7) },
			[]string{"≤ 0.7 × Wave (40.0 MB)", "**missed**: 0.75 ×"},
		},
		"one of two missed": {
			func(r *Row) *Row { return r.AtMostTimes(1.2, 30, "quiet").AtMost(20) },
			[]string{"≤ 1.2 × quiet (30.0 MB) and ≤ 20 MB", "**missed**: 1.00 ×"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var job Job
			row := tc.judge(job.Row("memory", MB).Add(Restamp, 90).Add(Restamp, 10).Add(Restamp, 30))
			if diff := cmp.Diff(tc.want, row.targetCells()); diff != "" {
				t.Errorf("target and result (-want +got):\n%s", diff)
			}
			err := (&Report{Jobs: []Job{job}}).Shortfalls()
			if missed := strings.Contains(tc.want[1], "missed"); missed != (err != nil) {
				t.Errorf("Shortfalls() = %v, with the result %q", err, tc.want[1])
			}
		})
	}
}

func TestPercentile(t *testing.T) {
	for p, want := range map[float64]float64{0: 1, 50: 2.5, 75: 4.25, 100: 8} {
		if got := Percentile([]float64{8, 1, 3, 2}, p); got != want {
			t.Errorf("p%v = %v, want %v", p, got, want)
		}
	}
}

func TestRunsOfSingleJobsAddUp(t *testing.T) {
	dir := t.TempDir()
	var r Report
	run := func(name string, scale float64, samples ...float64) {
		t.Helper()
		job := Job{Name: name, Setup: Setup{Scale: scale}}
		row := job.Row("a < b", Seconds).Charted()
		for _, sample := range samples {
			row.Add(Restamp, sample)
		}
		var err error
		if r, err = Load(dir); err != nil {
			t.Fatal(err)
		}
		r.Put(job, []string{"first", "second"})
		if err := r.Save(dir); err != nil {
			t.Fatal(err)
		}
	}
	run("first", 1, 7)
	run("second", 1, 3, 1, 2)
	run("first", 0.1, 5)

	table, _, _ := strings.Cut(r.Markdown(), "\n\n")
	want := `| Job | Measure | restamp | Target | Result |
| --- | --- | --- | --- | --- |
| first (scale 0.1) | a < b | 5.00 s |  |  |
| second | a < b | 2.00 s (1.00–3.00) |  |  |`
	if diff := cmp.Diff(want, table); diff != "" {
		t.Errorf("the table (-want +got):\n%s", diff)
	}
	var chart struct {
		Text []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(r.SVG()), &chart); err != nil {
		t.Fatal(err)
	}
	labels := []string{"first (scale 0.1): a < b", Restamp, "5.00 s", "second: a < b", Restamp, "2.00 s (1.00–3.00)"}
	if diff := cmp.Diff(labels, chart.Text); diff != "" {
		t.Errorf("the chart's text (-want +got):\n%s", diff)
	}
}

func TestFailedJobFallsShort(t *testing.T) {
	r := Report{Jobs: []Job{{Name: "first", Failure: "3 of 9 workloads missed their rollout"}}}
	if r.Shortfalls() == nil || !strings.Contains(r.Markdown(), "missed their rollout |  | **failed** |") {
		t.Errorf("Shortfalls() = %v, with the table:\n%s", r.Shortfalls(), r.Markdown())
	}
}
