package workload

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
)

// maxNamespaces bounds the other namespaces that one workload includes from. Each may take two watches.
const maxNamespaces = 10

// settings are where restamp's own annotations count.
func (o *Object) settings(modes Modes) []map[string]string {
	if modes.Annotation {
		return []map[string]string{o.Metadata.Annotations, o.Spec.Template.Meta().Annotations}
	}
	return []map[string]string{o.Metadata.Annotations}
}

func (o *Object) setting(key string, modes Modes) string {
	text, _ := lookUp(key, o.settings(modes)...)
	return text
}

// addSettings reads restamp's own annotations.
func (v *View) addSettings(o *Object, modes Modes) {
	value := func(key string) string { return o.setting(key, modes) }

	v.Policy = setting.PolicyOf(&o.Metadata)
	v.Policy.Window = cmp.Or(v.Policy.Window, value(api.WindowAnnotation))
	if v.Policy.Hold == nil && !o.Has(api.HoldAnnotation) {
		v.Policy.Hold = setting.HoldOf(new(o.Spec.Template.Meta()))
		if v.Policy.Hold != nil {
			v.Policy.Hold.Complaint = "the pod template has " + api.HoldAnnotation +
				", and lifting it there restarts the pods: " + MoveToWorkload
		}
	}
	for _, item := range v.limited(api.IncludeAnnotation, setting.ParseList(value(api.IncludeAnnotation))) {
		if ref, err := api.ParseRef(item, v.Namespace); v.readable(api.IncludeAnnotation, item, err) {
			v.include(ref, source.Always)
		}
	}
	if text, ok := lookUp(api.SettleAnnotation, o.settings(modes)...); ok {
		if settle, err := setting.ParseDuration(text); v.readable(api.SettleAnnotation, text, err) {
			v.Settle = &settle
		}
	}
}

// Names reports whether the workload has a use of the source.
func (v *View) Names(ref api.Ref) bool {
	return slices.ContainsFunc(v.Uses, func(use source.Use) bool { return use.Ref == ref })
}

func (v *View) include(ref api.Ref, condition source.Condition) {
	if len(v.Uses) > source.MaxUses {
		return
	}
	if ref.Kind == api.SecretProviderClass {
		v.complain(ref.From(v.Namespace) + " is named in vain: " +
			"restamp follows a SecretProviderClass only through the running pods that mount it")
		return
	}
	namespaces := map[string]bool{v.Namespace: true, ref.Namespace: true}
	gates := false
	for _, use := range v.Uses {
		namespaces[use.Namespace] = true
		gates = gates || use.Ref == ref && use.Gates
	}
	if len(namespaces)-1 > maxNamespaces {
		const format = "the limit is %d other namespaces for one workload: sources in further ones roll nothing"
		v.complain(fmt.Sprintf(format, maxNamespaces))
		return
	}
	v.Uses = append(v.Uses, source.Use{Ref: ref, Via: source.Include, Gates: gates, Condition: condition})
}

// finishUses merges the uses, and applies the limit and the exclusions.
func (v *View) finishUses() {
	if len(v.Uses) > source.MaxUses {
		v.Uses = source.Merge(v.Uses)
		v.Uses = slices.Clone(v.Uses[:min(len(v.Uses), source.MaxUses)])
		v.complain(fmt.Sprintf("the limit is %d sources for one workload: those beyond it roll nothing", source.MaxUses))
	}
	v.Uses = source.Merge(v.Uses)
	for i, use := range v.Uses {
		v.Uses[i] = use.Excluding(v.exclusions)
	}
	if len(v.Patterns) == 0 {
		v.exclusions = nil
	}
}
