package report

import (
	"fmt"
	"slices"
	"strings"
)

const method = `A figure is the median of its runs, followed by the lowest and the highest. An MB is 1,000,000 bytes. Peak resident
memory is VmHWM. Peak anonymous memory is the highest value of VmHWM less RssFile and RssShmem, which is read every 100 ms.
Each subject is its own process, beside a new etcd (without fsync) and kube-apiserver, with no controllers.
restamp has the chart's arguments, and no settings for the Go runtime. Wave has its webhook on and its rate limit off.
`

// Markdown returns the table, followed by what each job did and where.
func (r *Report) Markdown() string {
	var out strings.Builder
	line := func(cells ...[]string) { fmt.Fprintf(&out, "| %s |\n", strings.Join(slices.Concat(cells...), " | ")) }

	columns := slices.DeleteFunc(subjects(), func(subject string) bool { return !r.measured(subject) })
	line([]string{"Job", "Measure"}, columns, []string{"Target", "Result"})
	line(slices.Repeat([]string{"---"}, len(columns)+4))
	for _, job := range r.Jobs {
		for _, row := range job.Rows {
			if len(row.Samples) == 0 {
				continue
			}
			var figures []string
			for _, subject := range columns {
				figures = append(figures, row.figure(subject))
			}
			line([]string{job.title(), row.Measure}, figures, row.targetCells())
		}
		if job.Failure != "" {
			cause, _, _ := strings.Cut(job.Failure, "\n")
			line([]string{job.title(), strings.ReplaceAll(cause, "|", `\|`)}, make([]string, len(columns)+1), []string{"**failed**"})
		}
	}

	out.WriteString("\n")
	for _, job := range r.Jobs {
		fmt.Fprintf(&out, "- **%s**: %s\n", job.Name, job.Work)
	}
	out.WriteString("\n" + method)
	r.writeSetups(&out)
	return out.String()
}

func (r *Report) writeSetups(out *strings.Builder) {
	var setups []Setup
	jobs := map[Setup][]string{}
	for _, job := range r.Jobs {
		if jobs[job.Setup] == nil {
			setups = append(setups, job.Setup)
		}
		jobs[job.Setup] = append(jobs[job.Setup], job.Name)
	}
	for _, s := range setups {
		fmt.Fprintf(out, "\nMeasured on %s at scale %g (%s):\n\n- %s\n- %s\n- restamp's delays are off, unless the job says otherwise: `%s`\n",
			s.Date, s.Scale, strings.Join(jobs[s], ", "), s.Hardware, s.Versions, s.NoDelays)
	}
}

func (r *Report) measured(subject string) bool {
	return slices.ContainsFunc(r.Jobs, func(j Job) bool {
		return slices.ContainsFunc(j.Rows, func(row *Row) bool { return len(row.Samples[subject]) > 0 })
	})
}

// title keeps a scaled figure from being taken for the real one.
func (j *Job) title() string {
	if j.Setup.Scale != 1 {
		return fmt.Sprintf("%s (scale %g)", j.Name, j.Setup.Scale)
	}
	return j.Name
}

func (r *Row) targetCells() []string {
	result := string(r.verdict())
	if r.verdict() == Missed {
		result = "**" + result + "**"
	}
	var claims []string
	for _, target := range r.Targets {
		claims = append(claims, target.Claim)
		if target.Ratio != 0 {
			result += fmt.Sprintf(": %.2f ×", target.Ratio)
		}
	}
	return []string{strings.Join(claims, " and "), result}
}
