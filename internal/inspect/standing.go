package inspect

import (
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// Installations are those that the caller has found.
type Installations struct {
	Known []*Installation
	// Complete is whether there can be no other.
	Complete bool
	// Extensions read the features' annotations on a workload whose installation is not known.
	Extensions workload.Extensions
}

// A Standing is how the installations regard one workload.
type Standing struct {
	Object *workload.Object
	// Installation serves the workload. It is nil if none is known to.
	Installation *Installation
	// Claimants are the installations that it has opted in to. More than one is a mistake.
	Claimants []*Installation
	// Refusals give each installation's reason, if it is certain that none serves the workload.
	Refusals []string

	// View is the workload as its installation sees it, or else as far as its record proves.
	View *workload.View
	// Unreadable is why the view lacks the pod template.
	Unreadable error

	terms workload.Terms
}

// Standing finds the installation of a workload in that namespace.
// Of several that serve it, it takes the first that the workload has opted in to.
func (all Installations) Standing(o *workload.Object, namespace Namespace) Standing {
	s := Standing{Object: o}
	// The reasons of those that serve its namespace are the ones that help.
	var refusals, elsewhere []string
	for _, installation := range all.Known {
		if reason := installation.refuses(o, namespace); reason != "" {
			if installation.Serves(namespace) {
				refusals = append(refusals, installation.String()+" "+reason)
			} else {
				elsewhere = append(elsewhere, installation.String()+" "+reason)
			}
			continue
		}
		enrolment := o.Enrolment(installation.termsIn(namespace))
		if s.Installation == nil || len(s.Claimants) == 0 && enrolment != workload.Out {
			s.Installation = installation
		}
		if enrolment == workload.In {
			s.Claimants = append(s.Claimants, installation)
		}
	}

	if s.Installation != nil {
		s.terms = s.Installation.termsIn(namespace)
		s.View, s.Unreadable = o.View(s.terms)
		s.View = s.View.Including(nil)
		return s
	}
	if all.Complete {
		s.Refusals = slices.Concat(refusals, elsewhere)
	}
	s.terms = provenTerms(o, all.Extensions)
	s.View, s.Unreadable = provenView(o, s.terms)
	return s
}

// Name is the workload's.
func (s Standing) Name() Name { return NameOf(s.Object) }

// Enrolment is the workload's opt-in, even if its template cannot be read.
func (s Standing) Enrolment() workload.Enrolment {
	if s.Unreadable != nil {
		return s.Object.Enrolment(s.terms)
	}
	return s.View.Enrolment
}

// OptedIn reports whether the workload asks to be rolled, even if in a way that restamp cannot act on.
func (s Standing) OptedIn() bool { return s.Enrolment() != workload.Out }

// OutOfScope reports whether it is certain that no installation serves the workload.
func (s Standing) OutOfScope() bool { return len(s.Refusals) > 0 }

// SettingsUnknown reports whether the workload may have an installation whose settings the caller has not learnt.
func (s Standing) SettingsUnknown() bool { return s.Installation == nil && !s.OutOfScope() }

// Record is nil unless restamp keeps one up. Any other says nothing about today.
func (s Standing) Record() *api.Record {
	if s.OutOfScope() || s.View.Enrolment != workload.In {
		return nil
	}
	return s.View.Record
}

// UsesOf lists the workload's uses of these sources, including those that only a pattern chooses.
func (s Standing) UsesOf(sources ...api.Ref) []source.Use {
	uses := slices.Clone(s.View.Including(sources).Uses)
	return slices.DeleteFunc(uses, func(use source.Use) bool { return !slices.Contains(sources, use.Ref) })
}

// Terms are those of its installation, or else what its record proves of them.
func (s Standing) Terms() workload.Terms { return s.terms }
