package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Unit is that of a row's samples.
type Unit string

// The units. A KB is 1,000 bytes and an MB is 1,000,000.
const (
	Count        Unit = ""
	KB           Unit = "KB"
	MB           Unit = "MB"
	Milliseconds Unit = "ms"
	Seconds      Unit = "s"
)

// number gives three significant digits, and never rounds the whole part.
func (u Unit) number(value float64) string {
	decimals := 2
	switch {
	case u == Count || value >= 100:
		decimals = 0
	case value >= 10:
		decimals = 1
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

func (u Unit) after(number string) string {
	if u == Count {
		return number
	}
	return number + " " + string(u)
}

// A Verdict is how restamp did against a target.
type Verdict string

// The verdicts.
const (
	Met      Verdict = "met"
	Missed   Verdict = "missed"
	Unjudged Verdict = "not judged"
)

// A Target is a claim about restamp's median.
type Target struct {
	Claim   string  `json:"claim"`
	Verdict Verdict `json:"verdict"`
	// Ratio is the median over the figure that the claim compares it with, if any.
	Ratio float64 `json:"ratio,omitempty"`
}

// A Row is one measure. Its methods return it, so that they chain, and those
// that set a target judge the samples added so far.
type Row struct {
	Measure string `json:"measure"`
	Unit    Unit   `json:"unit,omitempty"`
	// Samples holds a figure from each run, by subject.
	Samples map[string][]float64 `json:"samples"`
	Targets []Target             `json:"targets,omitempty"`
	Chart   bool                 `json:"chart,omitempty"`
}

// Add adds a run's figure.
func (r *Row) Add(subject string, sample float64) *Row {
	r.Samples[subject] = append(r.Samples[subject], sample)
	return r
}

// Charted puts the row in the chart.
func (r *Row) Charted() *Row {
	r.Chart = true
	return r
}

// Exactly sets a target.
func (r *Row) Exactly(want float64) *Row {
	return r.judge(Target{Claim: "exactly " + r.Unit.after(fmt.Sprint(want))}, r.Median(Restamp) == want)
}

// AtMost sets a target.
func (r *Row) AtMost(limit float64) *Row {
	return r.judge(Target{Claim: "≤ " + r.Unit.after(fmt.Sprint(limit))}, r.Median(Restamp) <= limit)
}

// AtMostTimes sets a target relative to a base figure, which it names.
func (r *Row) AtMostTimes(factor, base float64, name string) *Row {
	times := strings.TrimSuffix(fmt.Sprintf("%.2f", factor), "0")
	target := Target{Claim: fmt.Sprintf("≤ %s × %s (%s)", times, name, r.Unit.after(r.Unit.number(base)))}
	if base > 0 {
		target.Ratio = r.Median(Restamp) / base
	}
	return r.judge(target, r.Median(Restamp) <= factor*base)
}

// AtMostTimesWave sets a target that is judged only if Wave was measured.
func (r *Row) AtMostTimesWave(factor float64) *Row {
	if len(r.Samples[Wave]) == 0 {
		r.Targets = append(r.Targets, Target{Claim: fmt.Sprintf("≤ %.1f × %s", factor, Wave), Verdict: Unjudged})
		return r
	}
	return r.AtMostTimes(factor, r.Median(Wave), Wave)
}

// AtMostWavePlus allows restamp that much more than Wave. It is judged only if Wave was measured.
func (r *Row) AtMostWavePlus(allowance float64, name string) *Row {
	name = Wave + " plus " + name
	if len(r.Samples[Wave]) == 0 {
		r.Targets = append(r.Targets, Target{Claim: "≤ " + name, Verdict: Unjudged})
		return r
	}
	return r.AtMostTimes(1, r.Median(Wave)+allowance, name)
}

func (r *Row) judge(target Target, met bool) *Row {
	target.Verdict = Missed
	if met {
		target.Verdict = Met
	}
	r.Targets = append(r.Targets, target)
	return r
}

// verdict is the worst of the targets', and empty without any.
func (r *Row) verdict() Verdict {
	for _, v := range []Verdict{Missed, Unjudged, Met} {
		if slices.ContainsFunc(r.Targets, func(t Target) bool { return t.Verdict == v }) {
			return v
		}
	}
	return ""
}

// Median is that of the subject's runs, of which there must be one.
func (r *Row) Median(subject string) float64 { return Percentile(r.Samples[subject], 50) }

// figure is a subject's median, with the lowest and highest of several runs.
func (r *Row) figure(subject string) string {
	samples := r.Samples[subject]
	if len(samples) == 0 {
		return ""
	}
	figure := r.Unit.after(r.Unit.number(r.Median(subject)))
	if len(samples) > 1 {
		figure += fmt.Sprintf(" (%s–%s)", r.Unit.number(slices.Min(samples)), r.Unit.number(slices.Max(samples)))
	}
	return figure
}

// Percentile interpolates between the nearest samples, of which there must be at least one.
func Percentile(samples []float64, p float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	rank := p / 100 * float64(len(sorted)-1)
	below, above := sorted[int(rank)], sorted[int(math.Ceil(rank))]
	return below + (above-below)*(rank-math.Floor(rank))
}
