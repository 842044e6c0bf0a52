package workload

import (
	"fmt"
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
func (o *Object) complaints(modes Modes) []string {
	var complaints []string
	if text, found := o.enabled(modes); found {
		if _, err := api.ParseBool(text); err != nil {
			complaints = append(complaints, api.Unreadable(api.EnabledLabel, text, err))
		}
	}
	if o.LacksTemplate() && o.templateFrom() == "" {
		complaints = append(complaints, "there is no pod template at "+strings.Join(o.Kind.TemplatePath, "."))
	}
	return slices.Concat(complaints, o.strayKeys(modes),
		o.peerComplaints("reloader", modes.Reloader, isReloader, o.reloaderComplaints),
		o.peerComplaints("wave", modes.Wave, isWave, o.waveComplaints))
}

// strayKeys reports unknown and misplaced keys. A misplaced one is fine if it is also in its right
// place, since charts put their common labels and annotations on everything.
func (o *Object) strayKeys(modes Modes) []string {
	template := o.Spec.Template.Meta()
	complaints := api.UnknownKeys(o.Metadata.Labels, o.Metadata.Annotations, template.Labels, template.Annotations)
	for _, key := range api.WorkloadAnnotations() {
		_, asLabel := lookUp(key, o.Metadata.Labels, template.Labels)
		_, onTemplate := template.Annotations[key]
		counts := o.has(key) || onTemplate && modes.Annotation && key != api.HoldAnnotation
		if !counts && (asLabel || onTemplate) {
			complaints = append(complaints, api.Ineffective(key, moveToWorkload))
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
