package workload

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/restamp/restamp/internal/api"
)

const (
	moveToWorkload = "move it to the workload's own metadata.annotations"
	onlyForArgo    = "only an Argo Rollout can restart in place"
)

func (v *View) complain(complaints ...string) {
	for _, complaint := range complaints {
		if complaint != "" && len(v.Complaints) < api.MaxComplaints && !slices.Contains(v.Complaints, complaint) {
			v.Complaints = append(v.Complaints, complaint)
		}
	}
}

func (v *View) readable(key, text string, err error) bool {
	if err != nil {
		v.complain(api.Unreadable(key, text, err))
	}
	return err == nil
}

func (v *View) limited(key string, items []string) []string {
	items, complaint := api.Limited(key, items)
	v.complain(complaint)
	return items
}

// complaints are about the settings on the workload that have no effect.
func (o *Object) complaints(terms Terms) []string {
	modes := terms.Modes
	var complaints []string
	if text, found := o.enabled(modes); found {
		if _, err := api.ParseBool(text); err != nil {
			complaints = append(complaints, api.Unreadable(api.EnabledLabel, text, err))
		}
	}
	if o.LacksTemplate() && o.TemplateFrom() == "" {
		complaints = append(complaints, "there is no pod template at "+strings.Join(o.Kind.TemplatePath, "."))
	}
	return slices.Concat(complaints, o.strayKeys(modes),
		o.peerComplaints("reloader", modes.Reloader, isReloader, func() []string { return o.reloaderComplaints(terms) }),
		o.peerComplaints("wave", modes.Wave, isWave, o.waveComplaints))
}

// strayKeys reports unknown and misplaced keys. One on the pod template is fine if it is also in its
// right place, since charts put their common labels and annotations on everything.
func (o *Object) strayKeys(modes Modes) []string {
	onTemplate := map[string]string{}
	template := o.Spec.Template.Meta()
	maps.Copy(onTemplate, template.Labels)
	maps.Copy(onTemplate, template.Annotations)
	complaints := slices.Concat(api.OnWorkload.StrayKeys(o.Metadata.Labels, o.Metadata.Annotations), api.OnWorkload.StrayKeys(nil, onTemplate))
	for _, key := range api.OnWorkload.Annotations() {
		_, asLabel := template.Labels[key]
		_, asAnnotation := template.Annotations[key]
		if !o.has(key) && !strings.HasPrefix(key, api.HoldAnnotation) && (asLabel || asAnnotation && !modes.Annotation) {
			complaints = append(complaints, api.Ineffective(key, moveToWorkload))
		}
	}
	for _, key := range []string{api.IncludeAnnotation, api.ExcludeAnnotation, api.PinAnnotation, api.OnFailureAnnotation} {
		if holder := o.TemplateFrom(); holder != "" && o.has(key) {
			complaints = append(complaints, api.Ineffective(key, fmt.Sprintf("move it to deployment/%.253s, which has the pod template", holder)))
		}
	}
	return complaints
}

func (o *Object) peerComplaints(mode string, on bool, isPeers func(string) bool, whenOn func() []string) []string {
	if on {
		return whenOn()
	}
	keys := append(keysThat(isPeers, o.Metadata.Annotations), keysThat(isPeers, o.Spec.Template.Meta().Annotations)...)
	if len(keys) == 0 {
		return nil
	}
	return []string{api.Ineffective(keys[0], fmt.Sprintf("restamp reads such annotations only with --opt-in=%s", mode))}
}
