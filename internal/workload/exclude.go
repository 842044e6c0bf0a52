package workload

import (
	"slices"
	"strings"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
)

// addExclusions reads restamp.io/exclude, once all the uses are there.
func (v *View) addExclusions(text string) {
	patterns := 0
	for _, item := range v.limited(api.ExcludeAnnotation, setting.ParseList(text)) {
		exclusion, err := source.ParseExclusion(item, v.Namespace)
		if err == nil && strings.ContainsAny(item, "*?") {
			patterns++
			if patterns > MaxPatterns {
				err = ErrTooManyPatterns
			}
		}
		if v.readable(api.ExcludeAnnotation, item, err) {
			v.exclusions = append(v.exclusions, exclusion)
			v.checkExclusion(item, exclusion)
		}
	}
}

// checkExclusion complains of one that is likely to be a mistake.
func (v *View) checkExclusion(item string, exclusion source.Exclusion) {
	if exclusion == (source.Exclusion{}) {
		return
	}
	for _, use := range v.Uses {
		if use.Via&source.SubPath != 0 && exclusion.Matches(use) {
			v.complain(api.ExcludeAnnotation + " leaves running pods on the old " + use.From(v.Namespace) +
				", since the kubelet never refreshes a file that is mounted by subPath")
		}
	}
	// A pattern may yet choose the source, and an Argo Rollout's exclusions have a complaint of their own.
	mayMatchLater := slices.Contains(v.MatchedKinds(), exclusion.Pattern.Kind) || v.TemplateFrom() != ""
	if !mayMatchLater && !slices.ContainsFunc(v.Uses, exclusion.Matches) {
		v.complain(setting.Ineffective(api.ExcludeAnnotation, "the workload consumes nothing that matches "+item))
	}
}
