// Package report holds the benchmark's results, judges them against their
// targets, and writes them as JSON, a table and a chart.
package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const (
	jsonFile  = "results.json"
	tableFile = "results.md"
	chartFile = "results.svg"
)

// The subjects.
const (
	Restamp           = "restamp"
	Wave              = "Wave"
	Reloader          = "Reloader"
	ReloaderSelecting = "Reloader with selector"
	BareWebhook       = "A webhook that reads nothing"
	Floor             = "Nothing installed"
)

func subjects() []string {
	return []string{Restamp, Wave, Reloader, ReloaderSelecting, BareWebhook, Floor}
}

// A Report is the latest result of each job.
type Report struct {
	Jobs []Job `json:"jobs"`
}

// A Job is one job's result. Each has its own setup, since they may come from different runs.
type Job struct {
	Name string `json:"name"`
	// Work says what was done.
	Work  string `json:"work"`
	Setup Setup  `json:"setup"`
	Rows  []*Row `json:"rows"`
	// Failure is why the job did not finish.
	Failure string `json:"failure,omitempty"`
}

// A Setup is what a result depends on, besides the job.
type Setup struct {
	Date     string  `json:"date"`
	Scale    float64 `json:"scale"`
	Versions string  `json:"versions"`
	Hardware string  `json:"hardware"`
	// NoDelays are the flags that turned restamp's delays off.
	NoDelays string `json:"noDelays"`
}

// Row adds a row.
func (j *Job) Row(measure string, unit Unit) *Row {
	row := &Row{Measure: measure, Unit: unit, Samples: map[string][]float64{}}
	j.Rows = append(j.Rows, row)
	return row
}

// Load reads what Save left in dir, if anything.
func Load(dir string) (Report, error) {
	var r Report
	path := filepath.Join(dir, jsonFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(content, &r); err != nil {
		return r, fmt.Errorf("reading %s: %w", path, err)
	}
	return r, nil
}

// Put replaces a job's result. It keeps the jobs named in order, in that order.
func (r *Report) Put(job Job, order []string) {
	r.Jobs = append(slices.DeleteFunc(r.Jobs, func(j Job) bool { return j.Name == job.Name || !slices.Contains(order, j.Name) }), job)
	slices.SortFunc(r.Jobs, func(a, b Job) int { return cmp.Compare(slices.Index(order, a.Name), slices.Index(order, b.Name)) })
}

// Save writes the JSON, the table and the chart into dir.
func (r *Report) Save(dir string) error {
	encoded, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, jsonFile), append(encoded, '\n'), 0o600),
		os.WriteFile(filepath.Join(dir, tableFile), []byte(r.Markdown()), 0o600),
		os.WriteFile(filepath.Join(dir, chartFile), []byte(r.SVG()), 0o600),
	)
}

// Shortfalls names each job that failed and each target that was missed.
func (r *Report) Shortfalls() error {
	var errs []error
	for _, job := range r.Jobs {
		if job.Failure != "" {
			errs = append(errs, fmt.Errorf("%s: failed", job.Name))
		}
		for _, row := range job.Rows {
			if row.verdict() == Missed {
				errs = append(errs, fmt.Errorf("%s: missed: %s", job.Name, row.Measure))
			}
		}
	}
	return errors.Join(errs...)
}
