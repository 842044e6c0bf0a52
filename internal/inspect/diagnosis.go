package inspect

import "fmt"

// A Diagnosis is the result of every check.
type Diagnosis struct {
	Format int     `json:"format"`
	Checks []Check `json:"checks"`
	// Values is set in a migration report.
	Values *Values `json:"values,omitempty"`
}

// Add appends checks under one name.
func (d *Diagnosis) Add(name string, checks ...Check) {
	for _, check := range checks {
		check.Name = name
		d.Checks = append(d.Checks, check)
	}
}

// Count is the number of checks with that result.
func (d *Diagnosis) Count(result Result) int {
	count := 0
	for _, check := range d.Checks {
		if check.Result == result {
			count++
		}
	}
	return count
}

// A Check is one finding of the doctor. Its name is stable, and its message is prose.
type Check struct {
	Name         string  `json:"name"`
	Installation string  `json:"installation,omitempty"`
	Result       Result  `json:"result"`
	Message      string  `json:"message"`
	Command      Command `json:"command,omitempty"`
	// Workload is the one that a finding of a migration report is about.
	Workload *Name `json:"workload,omitempty"`
}

// MendedBy adds the command to a check.
func (c Check) MendedBy(command Command) Check {
	c.Command = command
	return c
}

// A Result is how a check came out.
type Result string

// The results.
const (
	OK        Result = "ok"
	Warning   Result = "warning"
	Fault     Result = "fault"
	Unchecked Result = "unchecked"
)

// Checkf makes a check with this result.
func (r Result) Checkf(format string, args ...any) Check {
	return Check{Result: r, Message: fmt.Sprintf(format, args...)}
}

// Within says where a check has looked. The empty namespace is all.
func Within(namespace string) string {
	if namespace == "" {
		return "in the cluster"
	}
	return "in namespace " + namespace
}

// Values are those of the chart that match a peer's flags.
type Values struct {
	OptIn             []string `json:"optIn"`
	ConfigSelector    string   `json:"configSelector"`
	Namespaces        []string `json:"namespaces,omitempty"`
	ExcludeNamespaces []string `json:"excludeNamespaces,omitempty"`
	NamespaceSelector string   `json:"namespaceSelector,omitempty"`
	ArgoRollouts      *Switch  `json:"argoRollouts,omitempty"`
	IgnoreConfigMaps  bool     `json:"ignoreConfigMaps,omitempty"`
	IgnoreSecrets     bool     `json:"ignoreSecrets,omitempty"`
	IgnoreCreated     bool     `json:"ignoreCreated,omitempty"`
	IgnoreDeleted     bool     `json:"ignoreDeleted,omitempty"`
	CSI               *Switch  `json:"csi,omitempty"`
	Jobs              *Jobs    `json:"jobs,omitempty"`
}

// Jobs are the chart's values of that name.
type Jobs struct {
	Enabled  bool `json:"enabled"`
	Reloader bool `json:"reloader"`
}

// A Switch is a chart value that turns a feature on.
type Switch struct {
	Enabled bool `json:"enabled"`
}
