package workload

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
)

// A View is all that restamp keeps of a workload. It is never modified.
type View struct {
	ID
	UID             types.UID
	ResourceVersion string
	Generation      int64
	Created         time.Time
	SpecWritten     time.Time
	Template        Checksum
	Hash            api.Hash
	Pins            api.Pins
	// Record is nil if there is none, or if RecordErr says why it cannot be read.
	Record    *api.Record
	RecordErr error
	RecordSum Checksum
	// RecordRoom is how many bytes the other annotations leave for the record.
	RecordRoom int

	Progress Progress
	Counts   Counts
	// Unavailable counts the pods that it is short of.
	Unavailable int32

	Enrolment Enrolment
	// ByLabel is whether its label opts it in, and ByNamespace whether only its namespace does.
	ByLabel, ByNamespace bool
	// ByRollout is whether restamp has labelled it for an Argo Rollout that has opted in.
	ByRollout bool
	// Argo is nil for other kinds, and Referred unless Rollouts take the workload's template.
	Argo     *Argo
	Referred *Referred

	Uses       []source.Use
	Patterns   []Pattern
	exclusions []source.Exclusion

	Policy setting.Policy
	// Settle is nil unless the workload has a settle time of its own.
	Settle *time.Duration
	// Pause is the least wait after the first change.
	Pause time.Duration
	// Restart is whether an Argo Rollout restarts its pods in place, with no new template.
	Restart bool
	// Evicts is whether restamp replaces the pods itself.
	Evicts bool
	// Reload says how its app takes new files. It is empty unless some use reloads.
	Reload string
	// Busy is whether a Job or CronJob lets no Job start now.
	Busy bool
	// After names the workloads whose rollouts come first.
	After []Sibling
	// PodLabels are the template's. They are only kept if it mounts a SecretProviderClass.
	PodLabels labels.Set
	// RollsBack is whether a failed rollout is to be undone.
	RollsBack bool
	// Complaints are about its settings.
	Complaints []string
}

// SameSettings reports whether two views differ in nothing but their status.
func (v *View) SameSettings(other *View) bool {
	return reflect.DeepEqual(v.withoutStatus(), other.withoutStatus()) &&
		slices.EqualFunc(v.Referrers(), other.Referrers(), (*View).SameSettings)
}

// withoutStatus clears what changes with no edit. A field that is forgotten here costs a reconcile, and hides nothing.
func (v *View) withoutStatus() *View {
	settings := *v
	settings.ResourceVersion = ""
	settings.Generation = 0
	settings.SpecWritten = time.Time{}
	settings.Progress = Progress{}
	settings.Counts = Counts{}
	settings.Unavailable = 0
	settings.Busy = false
	settings.RecordRoom = 0
	// RecordSum stands for these.
	settings.Record, settings.RecordErr = nil, nil
	if v.Argo != nil {
		settings.Argo = &Argo{TemplateFrom: v.Argo.TemplateFrom}
	}
	if v.Referred != nil {
		settings.Referred = &Referred{}
	}
	return &settings
}

// Rules are the workload's policy, and those of its referrers.
func (v *View) Rules() (rules []setting.Rule) {
	for _, one := range append([]*View{v}, v.Referrers()...) {
		rule := setting.Rule{Policy: one.Policy, Namespace: one.Namespace, Kind: one.Kind.String(), Name: one.Name}
		rules = append(rules, rule)
	}
	return rules
}

// View reduces the object. It skips a setting that it cannot read, and complains.
// If the template cannot be read, it returns the error beside a view that only complains of that.
func (o *Object) View(terms Terms) (*View, error) {
	meta := &o.Metadata
	v := &View{
		ID:              ID{Kind: o.Kind, Namespace: meta.Namespace, Name: meta.Name},
		UID:             meta.UID,
		ResourceVersion: meta.ResourceVersion,
		Generation:      meta.Generation,
		Created:         meta.CreationTimestamp.Time,
		SpecWritten:     o.SpecWritten(),
		Template:        o.TemplateSum(),
		Hash:            o.Stamp().Hash,
		Pins:            o.Stamp().Pins,
		RecordSum:       o.RecordSum(),
		RecordRoom:      o.RecordRoom(),
		Unavailable:     o.unavailable(),
		Progress:        o.Progress(),
		Counts:          o.counts(),
		Enrolment:       o.Enrolment(terms),
		ByLabel:         o.Enrolment(Terms{}) == In,
		ByNamespace:     terms.NamespaceEnrolled && o.Enrolment(terms.Unenrolled()) != In,
		ByRollout:       o.Has(api.EnabledByAnnotation),
		Argo:            o.argo(),
	}
	v.Record, v.RecordErr = o.Record()
	if v.Argo != nil {
		v.Progress = v.progressOf(v)
	}
	pod, err := o.pod()
	if err != nil {
		v.Enrolment = Unclear
		const format = "restamp leaves this workload out, since it cannot read the pod template: %.300q"
		v.complain(fmt.Sprintf(format, err.Error()))
		return v, fmt.Errorf("reading the pod template: %w", err)
	}
	v.Uses = source.UsesOf(meta.Namespace, pod)

	draft := Draft{View: v, Object: o, Pod: pod, Terms: terms}
	for _, read := range terms.Sources {
		read(draft)
	}
	v.addSettings(o, terms.Modes)
	v.addStrategy(o, terms)
	v.addDeadline(o.setting(api.DeadlineAnnotation, terms.Modes))
	v.addJob(o, terms.Modes)
	v.addOrder(o.setting(api.AfterAnnotation, terms.Modes), terms.Features)
	for _, peer := range terms.Peers {
		peer.Read(draft)
	}
	v.addExclusions(o.setting(api.ExcludeAnnotation, terms.Modes))
	v.dropIgnored(terms.Features)
	v.finishUses()
	for _, read := range terms.Readers {
		read(draft)
	}
	v.Progress = v.Progress.during(v.Record.LastRollout())
	v.complain(v.Policy.Complaints()...)
	v.complain(o.complaints(terms)...)
	return v, nil
}
