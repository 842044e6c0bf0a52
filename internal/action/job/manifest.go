package job

import (
	"maps"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/restamp/restamp/internal/api"
)

// shortestTTL keeps a finished Job for long enough, in seconds, that restamp can read its result.
const shortestTTL int64 = 300

// manifest is the Job, suspended. It stays unstructured, so that fields newer than the Go types survive.
func (r *run) manifest() (*unstructured.Unstructured, error) {
	var owner unstructured.Unstructured
	if err := json.Unmarshal(r.owner, &owner.Object); err != nil {
		return nil, err
	}
	job := &unstructured.Unstructured{}
	if r.workload.Kind.IsCronJob() {
		job.Object, _, _ = unstructured.NestedMap(owner.Object, "spec", "jobTemplate") // The API server has checked its type.
	} else {
		job.Object = map[string]any{"spec": owner.Object["spec"]}
		job.SetLabels(owner.GetLabels())
		if err := dropIdentity(job); err != nil {
			return nil, err
		}
	}

	ttl := []string{"spec", "ttlSecondsAfterFinished"}
	if seconds, set, _ := unstructured.NestedInt64(job.Object, ttl...); set && seconds < shortestTTL {
		if err := unstructured.SetNestedField(job.Object, shortestTTL, ttl...); err != nil {
			return nil, err
		}
	}

	job.SetGroupVersionKind(batchv1.SchemeGroupVersion.WithKind("Job"))
	job.SetName(r.name)
	job.SetNamespace(r.workload.Namespace)
	job.SetOwnerReferences([]metav1.OwnerReference{
		{
			APIVersion: batchv1.SchemeGroupVersion.String(),
			Kind:       r.workload.Kind.Kind,
			Name:       r.workload.Name,
			UID:        r.workload.UID,
			Controller: new(true),
		},
	})
	meta := metav1.ObjectMeta{Labels: job.GetLabels(), Annotations: job.GetAnnotations()}
	metav1.SetMetaDataLabel(&meta, api.RunOfLabel, string(r.workload.UID))
	metav1.SetMetaDataAnnotation(&meta, api.UnstartedAnnotation, "true")
	job.SetLabels(meta.Labels)
	job.SetAnnotations(meta.Annotations)
	return job, unstructured.SetNestedField(job.Object, true, "spec", "suspend")
}

// dropIdentity removes what ties a Job's copy to the pods of the original.
func dropIdentity(job *unstructured.Unstructured) error {
	for _, field := range []string{"selector", "manualSelector"} {
		unstructured.RemoveNestedField(job.Object, "spec", field)
	}
	for _, path := range [][]string{{"metadata", "labels"}, {"spec", "template", "metadata", "labels"}} {
		labels, _, _ := unstructured.NestedStringMap(job.Object, path...) // The API server has checked its type.
		maps.DeleteFunc(labels, func(key, _ string) bool {
			name := strings.TrimPrefix(key, "batch.kubernetes.io/")
			return name == "controller-uid" || name == "job-name" || key == api.EnabledLabel
		})
		if err := unstructured.SetNestedStringMap(job.Object, labels, path...); err != nil {
			return err
		}
	}
	return nil
}
