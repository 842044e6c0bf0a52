package faults

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// podLabel has the name of a pod's workload.
const podLabel = "app"

// A document is a manifest or a merge patch, of a source or a workload.
type document struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Data            map[string]string `json:"data,omitempty"`
	StringData      map[string]string `json:"stringData,omitempty"`
	Spec            workloadSpec      `json:"spec,omitzero"`
}

// workloadSpec has the fields of every kind.
type workloadSpec struct {
	Selector       *metav1.LabelSelector            `json:"selector,omitempty"`
	Template       corev1.PodTemplateSpec           `json:"template,omitzero"`
	Replicas       int32                            `json:"replicas,omitempty"`
	UpdateStrategy appsv1.StatefulSetUpdateStrategy `json:"updateStrategy,omitzero"`

	Schedule          string                    `json:"schedule,omitempty"`
	ConcurrencyPolicy batchv1.ConcurrencyPolicy `json:"concurrencyPolicy,omitempty"`
	JobTemplate       batchv1.JobTemplateSpec   `json:"jobTemplate,omitzero"`
}

func (o object) document(labels, annotations map[string]string) document {
	return document{
		TypeMeta: metav1.TypeMeta{APIVersion: o.kind.GroupVersion().String(), Kind: o.kind.Kind},
		Metadata: metav1.ObjectMeta{Name: o.name, Labels: labels, Annotations: annotations},
	}
}

func (d document) withData(data map[string]string) document {
	if d.Kind == "Secret" {
		d.StringData = data
	} else {
		d.Data = data
	}
	return d
}

func (d document) unstructured() (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&d)
	return &unstructured.Unstructured{Object: content}, err
}

// manifest is the workload as its author keeps it, with nothing of restamp's in it.
func (a *app) manifest(w workload, annotations map[string]string) document {
	d := w.document(map[string]string{"restamp.io/enabled": "true", appKey: a.name}, maps.Clone(annotations))
	annotate := func(key, value string) { metav1.SetMetaDataAnnotation(&d.Metadata, key, value) }
	if a.pinned {
		annotate("restamp.io/pin", "configmap/*, secret/"+a.secret.name)
	}
	if w.after != (object{}) {
		annotate(afterKey, w.after.kind.Kind+"/"+w.after.name)
	}
	if a.sidecar != "" {
		d.Metadata.Labels[sidecarKey] = a.sidecar
	}

	switch template := a.template(w); w.delivery {
	case byTemplate:
		d.Spec = rollingSpec(template)
	case byEviction:
		annotate(strategyKey, "evict")
		d.Spec = evictingSpec(w, template)
	case byJob:
		annotate("restamp.io/on-change", "run")
		d.Spec = jobSpec(w, template)
	}
	return d
}

func (a *app) template(w workload) corev1.PodTemplateSpec {
	configMap := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: a.configMap.name}}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{podLabel: w.name}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name:    "app",
			Image:   a.image,
			Env:     envFrom(a.secret.name),
			EnvFrom: []corev1.EnvFromSource{{ConfigMapRef: configMap}},
		}}},
	}
}

func rollingSpec(template corev1.PodTemplateSpec) workloadSpec {
	return workloadSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template}
}

func evictingSpec(w workload, template corev1.PodTemplateSpec) workloadSpec {
	spec := rollingSpec(template)
	spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	if w.kind == statefulSetKind {
		// A fault can then come between two evictions.
		spec.Replicas = 2
	}
	return spec
}

func jobSpec(w workload, template corev1.PodTemplateSpec) workloadSpec {
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	if w.kind == jobKind {
		return workloadSpec{Template: template}
	}
	return workloadSpec{
		// It is due on the 29th of February, so that every Job is restamp's.
		Schedule:          "0 0 29 2 *",
		ConcurrencyPolicy: batchv1.ForbidConcurrent,
		JobTemplate:       batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: template}},
	}
}

func envFrom(secret string) []corev1.EnvVar {
	key := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: "value"}
	return []corev1.EnvVar{{Name: "VALUE", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: key}}}
}
