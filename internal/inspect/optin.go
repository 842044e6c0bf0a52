package inspect

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// withoutRecord says why restamp keeps no record of the workload.
func withoutRecord(f Facts) verdict {
	switch {
	case f.OutOfScope():
		message := advice.Names(f.Refusals) + ": widen the scope in the chart's values, or move the workload into it"
		return verdict{OutOfScope, "no installation serves it", []Trouble{{Reason: reasonOutOfScope, Message: message}}}
	case f.View.Enrolment != workload.In:
		detail, command := whyNotOptedIn(f)
		message := "a change of config rolls nothing, since " + detail
		return verdict{NotOptedIn, detail, []Trouble{{reasonNotOptedIn, message, command}}}
	}
	detail := "restamp has not taken it up yet"
	if f.View.RecordErr != nil {
		detail = f.View.RecordErr.Error()
	}
	message := detail + ": if that lasts, restamp is not at work here"
	return verdict{Unrecorded, detail, []Trouble{{reasonUnrecorded, message, runDoctor}}}
}

// whyNotOptedIn also gives the command that opts the workload in, if one can.
func whyNotOptedIn(f Facts) (string, Command) {
	const enabled, run = api.EnabledLabel + "=true", api.OnChangeAnnotation + "=run"
	o := f.Object
	label := Amend(f.Name(), &o.Metadata, "label", enabled, "--overwrite")
	switch {
	case o.LacksTemplate():
		return "it has no pod template where restamp looks", ""
	case f.View.Enrolment == workload.Unclear:
		return "its opt-in cannot be read", label
	case o.Kind.RunsJobs() && !o.Kind.IsCronJob() && metav1.GetControllerOfNoCopy(&o.Metadata) != nil:
		return "its owner decides when it runs", ""
	case o.Kind.RunsJobs() && !o.Has(api.OnChangeAnnotation):
		return "it lacks the annotation " + run, Amend(f.Name(), &o.Metadata, "annotate", run)
	case o.SpeaksForItself(f.terms.Modes):
		return "it opts out with " + api.EnabledLabel, label
	}
	detail := "it lacks the label " + enabled
	if f.terms.NamespaceLabel && !f.Namespace.Enrols() {
		detail = "neither it nor its namespace has the label " + enabled
		label = Shell("kubectl", "label", "namespace", f.View.Namespace, enabled, "--overwrite")
	}
	if mode, found := modeThatOptsIn(f); found {
		detail += fmt.Sprintf(", and the way in which it opts in needs %s among the chart's optIn", mode)
	}
	return detail, label
}

// modeThatOptsIn finds a mode in which the workload would have opted in.
func modeThatOptsIn(f Facts) (workload.Modes, bool) {
	for _, mode := range []workload.Modes{{Annotation: true}, {Reloader: true}, {Wave: true}, {NamespaceLabel: true}} {
		terms := workload.Terms{
			Modes:             mode,
			Extensions:        f.terms.Extensions,
			NamespaceEnrolled: mode.NamespaceLabel && f.Namespace.Enrols(),
		}
		if f.Object.Enrolment(terms) == workload.In {
			return mode, true
		}
	}
	return workload.Modes{}, false
}
