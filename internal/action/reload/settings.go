package reload

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// ReadSettings reads restamp.io/reload, and marks the uses whose change a reload brings to the app.
// It has to follow the reader of pins.
func ReadSettings(d workload.Draft) {
	text := strings.TrimSpace(d.Setting(api.ReloadAnnotation))
	if on, err := setting.ParseBool(text); text == "" || strings.EqualFold(text, "none") || err == nil && !on {
		return
	}
	ineffective := func(why string) { d.Complain(setting.Ineffective(api.ReloadAnnotation, why)) }
	switch {
	case d.Kind.RunsJobs():
		ineffective("a Job starts on the config as it is then")
		return
	case d.TemplateFrom() != "":
		ineffective("an Argo Rollout needs a pod template of its own to reload")
		return
	case !d.Terms.Reload:
		d.Complain(workload.SwitchedOff(api.ReloadAnnotation, "reload", "reload"))
		return
	}

	m, err := parseMethod(text, d.Pod)
	if !d.Readable(api.ReloadAnnotation, text, err) {
		return
	}
	if m.command != nil && !d.Terms.ReloadExec {
		ineffective("a command takes --reload-exec, which is the chart's reload.exec")
		return
	}
	for i, use := range d.Uses {
		if m.reaches(use, d.Pod) {
			d.Uses[i].Reloads = true
			d.Reload = text
		}
	}
	if d.Reload == "" {
		ineffective("the kubelet refreshes none of its config, which is all in variables, a subPath, " +
			"an init container or a pinned copy")
	}
}

// reaches reports whether the kubelet refreshes all that the use consumes, and the app then reads it again.
func (m method) reaches(use source.Use, pod *corev1.PodSpec) bool {
	if use.Via&^source.Include != source.Volume || use.Pinned || use.Kind == api.SecretProviderClass {
		return false
	}
	for _, c := range pod.InitContainers {
		// It may have rendered the files for the others, and does not run again.
		if !pods.IsSidecar(c) && slices.ContainsFunc(mounts(c, pod), use.Covers) {
			return false
		}
	}
	for _, c := range runningContainers(pod) {
		// A container that mounts no config is taken to pass the call on to those that do.
		if own := mounts(c, pod); c.Name == m.container && len(own) > 0 {
			return slices.ContainsFunc(own, use.Covers)
		}
	}
	return true
}

// mounts lists the container's references to sources that the kubelet refreshes.
func mounts(c corev1.Container, pod *corev1.PodSpec) []source.Reference {
	alone := &corev1.PodSpec{Containers: []corev1.Container{c}, Volumes: pod.Volumes}
	return slices.DeleteFunc(source.References(alone), func(r source.Reference) bool { return r.Via != source.Volume })
}

// mounters names the running containers that have such a reference.
func mounters(pod *corev1.PodSpec) (names []string) {
	for _, c := range runningContainers(pod) {
		if len(mounts(c, pod)) > 0 {
			names = append(names, c.Name)
		}
	}
	return names
}

func runningContainers(pod *corev1.PodSpec) []corev1.Container {
	ends := func(c corev1.Container) bool { return !pods.IsSidecar(c) }
	sidecars := slices.DeleteFunc(slices.Clone(pod.InitContainers), ends)
	return slices.Concat(pod.Containers, sidecars)
}
