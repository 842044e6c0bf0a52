package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// A description is a Workload in the making.
type description struct {
	Workload
	standing standing
	// settings are the installation's, or else the defaults.
	settings Settings
	view     *workload.View
	// stored is nil if there is no readable record.
	stored *api.Record
	// lacking are the sources that block it, and written those that are newer than its record.
	lacking, written []string
	// unfollowed are those that are newer too, and unwatched.
	unfollowed []string
	// skipped are those whose creation or deletion the installation has ignored.
	skipped []string
	// states are those of its sources whose metadata the caller may read.
	states []source.State
	// unknown is why there is no telling whether its pods have its template.
	unknown string
}

func (d *description) trouble(reason, message, command string) {
	if t := (Trouble{Reason: reason, Message: message, Command: command}); !slices.Contains(d.Troubles, t) {
		d.Troubles = append(d.Troubles, t)
	}
}

func (in *inspector) describe(ctx context.Context, s standing) Workload {
	if s.TemplateFrom() != "" && len(s.refusals) == 0 {
		return in.describeReferrer(ctx, s)
	}
	d := &description{standing: s, settings: in.defaults, Workload: Workload{
		Name:        nameOf(s.Object),
		ChangeCause: s.Metadata.Annotations[api.ChangeCauseAnnotation],
		Sources:     []Source{},
		Troubles:    []Trouble{},
		since:       s.SpecWritten(),
	}}
	if s.installation != nil {
		d.settings, d.Installation = s.installation.Settings, s.installation.String()
	} else if len(s.refusals) == 0 {
		in.skipSettings()
	}
	view, err := s.View(s.terms)
	if err != nil {
		d.State, d.Detail = Unrecorded, err.Error()
		d.trouble(string(advice.InvalidSetting), err.Error(), kubectl(d.Name, "edit"))
		return d.Workload
	}
	d.view = view.Including(nil)
	active := len(s.refusals) == 0 && s.enrolment == workload.In
	if active {
		// A record that nobody keeps up says nothing about today.
		d.stored = view.Record
	}

	in.addReferrers(ctx, d)

	switch {
	case len(s.refusals) > 0:
		d.State, d.Detail = OutOfScope, "no installation serves it"
		d.trouble("OutOfScope", advice.Names(s.refusals)+": widen the scope in the chart's values, "+
			"or move the workload into it", "")
	case !active:
		d.State = NotOptedIn
		in.explainAbsence(ctx, d)
	case d.stored == nil:
		d.State, d.Detail = Unrecorded, "restamp has not recorded its sources"
		if view.RecordErr != nil {
			d.Detail = view.RecordErr.Error()
		}
		d.trouble("Unrecorded", d.Detail+": if that lasts, restamp is not at work here", "kubectl restamp doctor")
	}
	for _, use := range d.view.Uses {
		in.addSource(ctx, d, use)
	}
	if d.stored != nil {
		in.addState(ctx, d)
		in.addMissedPins(ctx, d)
		in.addOrder(ctx, d)
	}
	d.addComplaints()
	d.changing, d.busy, d.suspended, d.evicts = len(d.written) > 0, view.Busy, s.Spec.Suspend, view.Evicts
	return d.Workload
}

func (in *inspector) skipSettings() {
	reason := "you cannot read its Deployment"
	if in.seesAll {
		reason = "no Deployment is labelled " + chartLabel
	}
	in.skip("restamp's scope, opt-in modes, custom kinds and cluster-wide hold: %s, "+
		"so this goes by the workloads' records and the default settings", reason)
}

// explainAbsence says why the workload has not opted in.
func (in *inspector) explainAbsence(ctx context.Context, d *description) {
	s, command := d.standing, edit(d.Name, &d.standing.Metadata, "label", api.EnabledLabel+"=true", "--overwrite")
	switch {
	case s.LacksTemplate():
		d.Detail, command = "it has no pod template where restamp looks", ""
	case s.enrolment == workload.Unclear:
		d.Detail = "its opt-in cannot be read"
	case s.Kind.RunsJobs() && !s.Kind.IsCronJob() && metav1.GetControllerOfNoCopy(&s.Metadata) != nil:
		d.Detail, command = "its owner decides when it runs", ""
	case s.Kind.RunsJobs() && !metav1.HasAnnotation(s.Metadata, api.OnChangeAnnotation):
		d.Detail, command = "it lacks the annotation "+api.OnChangeAnnotation+"=run", edit(
			d.Name,
			&s.Metadata,
			"annotate",
			api.OnChangeAnnotation+"=run",
		)
	case s.SpeaksForItself(s.terms.Modes):
		d.Detail = "it opts out with " + api.EnabledLabel
	default:
		d.Detail = "it lacks the label " + api.EnabledLabel + "=true"
		for _, m := range otherModes() {
			if s.Enrolment(in.terms(ctx, m.modes, d.Namespace)) == workload.In {
				d.Detail += fmt.Sprintf(", and the way in which it opts in needs %s among the chart's optIn", m.name)
				break
			}
		}
	}
	d.trouble("NotOptedIn", "a change of config rolls nothing, since "+d.Detail, command)
}

func (d *description) addComplaints() {
	for _, notice := range advice.Complaints(d.view.Complaints) {
		// Without the installation, there is no telling which modes are off.
		if d.standing.installation != nil || !strings.Contains(notice.Problem, "--opt-in=") {
			d.trouble(string(notice.Topic), notice.String(), kubectl(d.Name, "edit"))
		}
	}
	if len(d.standing.claimants) > 1 {
		d.trouble(
			"Overlap",
			"several installations roll it: "+joinInstallations(d.standing.claimants),
			"kubectl restamp doctor",
		)
	}
	for _, left := range leftoversOf(d.standing.Object) {
		d.trouble("PeerLeftover", left.harm, left.command)
	}
	pod := podOf(d.standing.Object)
	for _, name := range source.Unmounted(&pod) {
		d.trouble("VolumeNotMounted", fmt.Sprintf("no container mounts the volume %s, so a change to it rolls nothing: "+
			"if an injected sidecar does, add its source to %s", name, api.IncludeAnnotation), "")
	}
	for _, volume := range pod.Volumes {
		class := source.ClassOf(&volume)
		if volume.CSI == nil ||
			class != "" &&
				slices.ContainsFunc(
					d.view.Uses,
					func(use source.Use) bool { return use.Kind == api.SecretProviderClass && use.Name == class },
				) {
			continue
		}
		message := fmt.Sprintf("restamp does not follow the CSI volume %s (driver %s)", volume.Name, volume.CSI.Driver)
		if class != "" && !d.view.Kind.RunsJobs() {
			message += fmt.Sprintf(": to follow the SecretProviderClass %s, mount it and set the chart's csi.enabled", class)
		}
		d.trouble("VolumeNotFollowed", message, "")
	}
}

// podOf is as much of the pod template as can be read. The view complains of the rest.
func podOf(o *workload.Object) (pod corev1.PodSpec) {
	_ = json.Unmarshal(o.Spec.Template.Spec, &pod)
	return pod
}

func sourceName(ref api.Ref) Name {
	return Name{Namespace: ref.Namespace, Kind: ref.Kind.String(), Name: ref.Name}
}

// ref is zero unless the name is a source's.
func (n Name) ref() api.Ref {
	ref, _ := api.ParseRef(n.from(""), "")
	return ref
}

// sourceNames reads the references in a record.
func sourceNames(refs []string, home string) []Name {
	names := []Name{}
	for _, text := range refs {
		if ref, err := api.ParseRef(text, home); err == nil {
			names = append(names, sourceName(ref))
		}
	}
	return names
}

// workloadName reads [NAMESPACE/]KIND/NAME, and returns nil for anything else.
func workloadName(text, home string) *Name {
	parts := strings.Split(text, "/")
	if len(parts) == 2 {
		parts = slices.Insert(parts, 0, home)
	}
	if len(parts) != 3 {
		return nil
	}
	return &Name{Namespace: parts[0], Kind: parts[1], Name: parts[2]}
}

func joinNames(names []Name, home string) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = name.from(home)
	}
	return advice.Names(texts)
}

func joinInstallations(installations []*installation) string {
	names := make([]string, len(installations))
	for n, i := range installations {
		names[n] = i.String()
	}
	return strings.Join(names, " and ")
}
