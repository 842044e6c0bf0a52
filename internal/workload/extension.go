package workload

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// Extensions read the settings that belong to features. The zero value reads none.
type Extensions struct {
	// Sources add to the uses of the pod template.
	Sources []func(Draft)
	// Peers come next. Each is asked even while its mode is off, so that it can say that its annotations do nothing.
	Peers []Peer
	// Readers come last, when the uses are final.
	Readers []func(Draft)
}

// A Peer reads the annotations of another tool.
type Peer interface {
	// Enrolment is Out if the annotations say nothing.
	Enrolment(*Object, Terms) Enrolment
	// RunsJobs reports whether they stand for restamp.io/on-change on a Job or CronJob.
	RunsJobs(*Object, Terms) bool
	Read(Draft)
	// Complaints are about those that have no effect.
	Complaints(*Object, Terms) []string
}

// A Draft is a view that is still being made.
type Draft struct {
	*View
	Object *Object
	Pod    *corev1.PodSpec
	Terms  Terms
}

// Setting returns one of restamp's own annotations, from wherever the modes let it be.
func (d Draft) Setting(key string) string { return d.Object.setting(key, d.Terms.Modes) }

// Complain notes what is wrong with a setting.
func (d Draft) Complain(complaints ...string) { d.complain(complaints...) }

// Readable complains unless err is nil, and reports whether it is.
func (d Draft) Readable(key, text string, err error) bool { return d.readable(key, text, err) }

// Limited cuts a list short, and complains if that drops anything.
func (d Draft) Limited(key string, items []string) []string { return d.limited(key, items) }

// Include adds a source that the pods do not refer to.
func (d Draft) Include(ref api.Ref, condition source.Condition) { d.include(ref, condition) }
