// Package compat has what the readers of other tools' annotations share. Each tool has a package under it.
package compat

import (
	"maps"
	"slices"

	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/workload"
)

// Keys lists those of the annotations that match, in order.
func Keys(annotations map[string]string, matches func(string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(annotations)), func(key string) bool { return !matches(key) })
}

// ModeIsOff complains if the workload has any of a tool's annotations.
func ModeIsOff(o *workload.Object, mode string, isTools func(string) bool) []string {
	keys := append(Keys(o.Metadata.Annotations, isTools), Keys(o.Spec.Template.Meta().Annotations, isTools)...)
	if len(keys) == 0 {
		return nil
	}
	return []string{setting.Ineffective(keys[0], "restamp reads such annotations only with --opt-in="+mode)}
}
