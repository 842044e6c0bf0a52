package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
)

// Modes are the ways of opting in that are switched on. The label always is.
type Modes struct{ Annotation, NamespaceLabel, Reloader, Wave bool }

// With adds the modes in a list.
func (m Modes) With(list string) (Modes, error) {
	for _, name := range setting.ParseList(strings.ToLower(list)) {
		switch strings.TrimSuffix(name, "s") {
		case "label":
		case "annotation":
			m.Annotation = true
		case "namespace":
			m.NamespaceLabel = true
		case "reloader":
			m.Reloader = true
		case "wave":
			m.Wave = true
		default:
			return m, fmt.Errorf("%q is none of label, annotation, namespace, reloader and wave", name)
		}
	}
	return m, nil
}

// String lists the modes besides the label.
func (m Modes) String() string {
	var names []string
	modes := map[string]bool{
		"annotation": m.Annotation,
		"namespace":  m.NamespaceLabel,
		"reloader":   m.Reloader,
		"wave":       m.Wave,
	}
	for name, on := range modes {
		if on {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, ",")
}

// LabelOnly reports whether a label selector can find every workload that has opted in.
func (m Modes) LabelOnly() bool { return m == Modes{} }

// Terms are what it takes, besides the workload, to tell whether it has opted in, and to what.
type Terms struct {
	Modes
	Features
	Pinning Pinning
	Extensions
	// NamespaceEnrolled is whether its namespace has the label, in the mode that reads it.
	NamespaceEnrolled bool
}

// Unenrolled are the terms for the same workload in a namespace without the label.
func (t Terms) Unenrolled() Terms {
	t.NamespaceEnrolled = false
	return t
}

// Enrols reports whether a namespace with these labels opts its workloads in.
func Enrols(namespaceLabels map[string]string) bool {
	enabled, _ := setting.ParseBool(namespaceLabels[api.EnabledLabel])
	return enabled
}

// Enrolment is whether a workload takes part.
type Enrolment uint8

// The enrolments.
const (
	Out Enrolment = iota
	In
	// Unclear is an opt-in that restamp cannot act on, and complains about.
	Unclear
	// Refers is the opt-in of an Argo Rollout, which passes to the Deployment that has its template.
	Refers
)

// enabled finds the nearest restamp.io/enabled.
func (o *Object) enabled(modes Modes) (text string, found bool) {
	places := []map[string]string{o.Metadata.Labels}
	if modes.Annotation {
		template := o.Spec.Template.Meta()
		places = append(places, o.Metadata.Annotations, template.Labels, template.Annotations)
	}
	return lookUp(api.EnabledLabel, places...)
}

func lookUp(key string, places ...map[string]string) (string, bool) {
	for _, place := range places {
		if text, ok := place[key]; ok {
			return text, true
		}
	}
	return "", false
}

// SpeaksForItself reports whether the workload has a restamp.io/enabled of its own, which overrides all else.
func (o *Object) SpeaksForItself(modes Modes) bool {
	_, found := o.enabled(modes)
	return found
}

// Enrolment reads the opt-in.
func (o *Object) Enrolment(terms Terms) Enrolment {
	enrolment := Out
	text, found := o.enabled(terms.Modes)
	switch enabled, err := setting.ParseBool(text); {
	case enabled:
		enrolment = In
	case found && err == nil:
	case found:
		enrolment = Unclear
	case terms.NamespaceEnrolled && !terms.Reloader:
		// In the mode reloader, the namespace's label counts as that peer says.
		enrolment = In
	default:
		enrolment = o.enrolmentByPeers(terms)
	}
	if o.Kind.RunsJobs() && enrolment != Out {
		enrolment = o.jobEnrolment(enrolment, terms)
	}
	switch {
	case enrolment != In:
	case o.TemplateFrom() != "":
		return Refers
	case o.LacksTemplate():
		return Unclear
	}
	return enrolment
}

func (o *Object) enrolmentByPeers(terms Terms) Enrolment {
	enrolment := Out
	for _, peer := range terms.Peers {
		if byPeer := peer.Enrolment(o, terms); byPeer != Out && enrolment != In {
			enrolment = byPeer
		}
	}
	return enrolment
}
