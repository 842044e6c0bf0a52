package workload

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
)

// Reasons for which a setting has no effect.
const (
	MoveToWorkload = "move it to the workload's own metadata.annotations"
	OnlyForArgo    = "only an Argo Rollout can restart in place"
)

func (v *View) complain(complaints ...string) {
	for _, complaint := range complaints {
		if complaint != "" && len(v.Complaints) < setting.MaxComplaints && !slices.Contains(v.Complaints, complaint) {
			v.Complaints = append(v.Complaints, complaint)
		}
	}
}

func (v *View) readable(key, text string, err error) bool {
	if err != nil {
		v.complain(setting.Unreadable(key, text, err))
	}
	return err == nil
}

func (v *View) limited(key string, items []string) []string {
	items, complaint := setting.Limited(key, items)
	v.complain(complaint)
	return items
}

// complaints are about the settings on the workload that have no effect.
func (o *Object) complaints(terms Terms) []string {
	modes := terms.Modes
	var complaints []string
	if text, found := o.enabled(modes); found {
		if _, err := setting.ParseBool(text); err != nil {
			complaints = append(complaints, setting.Unreadable(api.EnabledLabel, text, err))
		}
	}
	if o.LacksTemplate() && o.TemplateFrom() == "" {
		complaints = append(complaints, "there is no pod template at "+strings.Join(o.Kind.TemplatePath, "."))
	}
	complaints = append(complaints, o.strayKeys(modes)...)
	for _, peer := range terms.Peers {
		complaints = append(complaints, peer.Complaints(o, terms)...)
	}
	return complaints
}

// strayKeys reports unknown and misplaced keys. One on the pod template is fine if it is also in its
// right place, since charts put their common labels and annotations on everything.
func (o *Object) strayKeys(modes Modes) []string {
	onTemplate := map[string]string{}
	template := o.Spec.Template.Meta()
	maps.Copy(onTemplate, template.Labels)
	maps.Copy(onTemplate, template.Annotations)
	complaints := slices.Concat(
		setting.OnWorkload.StrayKeys(o.Metadata.Labels, o.Metadata.Annotations),
		setting.OnWorkload.StrayKeys(nil, onTemplate),
	)
	for _, key := range setting.OnWorkload.Annotations() {
		_, asLabel := template.Labels[key]
		_, asAnnotation := template.Annotations[key]
		if !o.Has(key) && !strings.HasPrefix(key, api.HoldAnnotation) && (asLabel || asAnnotation && !modes.Annotation) {
			complaints = append(complaints, setting.Ineffective(key, MoveToWorkload))
		}
	}
	aboutPods := []string{api.IncludeAnnotation, api.ExcludeAnnotation, api.PinAnnotation, api.OnFailureAnnotation}
	for _, key := range aboutPods {
		if holder := o.TemplateFrom(); holder != "" && o.Has(key) {
			remedy := fmt.Sprintf("move it to deployment/%.253s, which has the pod template", holder)
			complaints = append(complaints, setting.Ineffective(key, remedy))
		}
	}
	return complaints
}
