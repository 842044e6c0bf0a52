package inspect

import (
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// This file is for a workload whose installation is not known. Only its record then shows what restamp does with it.

// provenTerms have a feature only if the record shows it at work.
func provenTerms(o *workload.Object, extensions workload.Extensions) workload.Terms {
	terms := workload.Terms{Extensions: extensions}
	record, _ := o.Record() // One that cannot be read proves nothing.
	if record == nil {
		return terms
	}
	isClass := func(name Name) bool { return name.Ref().Kind == api.SecretProviderClass }
	terms.CSI = slices.ContainsFunc(recordedSources(record, o.Metadata.Namespace), isClass)
	terms.Eviction = record.LastRollout().Evicts
	terms.Reload = record.LastRollout().Reload != nil
	terms.ReloadExec = terms.Reload
	terms.Ordering = record.Waits == api.WaitOrder
	return terms
}

// provenView is the view on those terms, with what else the record proves.
func provenView(o *workload.Object, terms workload.Terms) (*workload.View, error) {
	view, err := o.View(terms)
	if err != nil {
		return view, err
	}
	view.Complaints = complaintsOnAnyTerms(o, view.Complaints, terms.Extensions)

	// restamp removes the record of a workload that opts out. So one with a record has opted in, in whatever way.
	labelRefuses := o.SpeaksForItself(workload.Modes{}) && !workload.Enrols(o.Metadata.Labels)
	if o.Stamp().Record != "" && !labelRefuses && !o.LacksTemplate() {
		view.Enrolment = workload.In
	}
	if view.Record != nil {
		view.Uses = append(view.Uses, usesOnlyRecorded(view)...)
	}
	return view, nil
}

// usesOnlyRecorded are those of the sources that an annotation adds, in a mode that is not known to be on.
// Without them, a change to such a source would go unnoticed.
func usesOnlyRecorded(view *workload.View) []source.Use {
	var uses []source.Use
	for _, name := range recordedSources(view.Record, view.Namespace) {
		use := source.Use{Ref: name.Ref(), Via: source.Include}
		_, recorded := use.Find(view.Record, view.Namespace)
		sameUse := func(other source.Use) bool { return other.Ref == use.Ref && other.Keys == use.Keys }
		if recorded && !slices.ContainsFunc(view.Uses, sameUse) {
			uses = append(uses, use)
		}
	}
	return uses
}

func recordedSources(record *api.Record, home string) []Name {
	var refs []string
	for _, entry := range record.Entries {
		refs = append(refs, entry.Ref)
	}
	return distinct(parseSources(refs, home))
}

// complaintsOnAnyTerms drops the complaints that switching on a mode or a feature would end.
func complaintsOnAnyTerms(o *workload.Object, complaints []string, extensions workload.Extensions) []string {
	if len(complaints) == 0 {
		return nil
	}
	widest, _ := o.View(workload.Terms{ // The caller has already read the template.
		Modes: workload.Modes{Annotation: true, Reloader: true, Wave: true},
		Features: workload.Features{
			CSI: true, Jobs: true, ReloaderJobs: true, Eviction: true, Ordering: true, Reload: true, ReloadExec: true,
		},
		Pinning:    workload.Pinning{ConfigMaps: true, Secrets: true},
		Extensions: extensions,
	})
	return slices.DeleteFunc(complaints, func(c string) bool { return !slices.Contains(widest.Complaints, c) })
}
