package csi

import (
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// ReadSources adds the SecretProviderClasses that the pods mount.
// A Job's pods are gone by the time of a rotation, so nothing would report one.
func ReadSources(d workload.Draft) {
	if !d.Terms.CSI || d.Kind.RunsJobs() {
		return
	}
	if classes := source.ClassesOf(d.Namespace, d.Pod); len(classes) > 0 {
		d.Uses = append(d.Uses, classes...)
		d.PodLabels = d.Object.Spec.Template.Meta().Labels
	}
}
