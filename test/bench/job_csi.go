package bench

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/test/bench/report"
	"github.com/restamp/restamp/test/csidriver"
)

func csiJob(ctx context.Context, s *session, job *report.Job) error {
	const class = "vault"
	model, statuses := apps("app", s.count(100)), s.count(10_000)
	for i := range model {
		model[i].class = class
	}
	job.Work = fmt.Sprintf("With CSI on, %d workloads mount one SecretProviderClass. Then come %d statuses of other pods for that same class, "+
		"with five objects each, and then a restart among them.", len(model), statuses)

	return s.onPlane(ctx, func(ctx context.Context, p *plane) error {
		driver, err := p.installDriver(ctx)
		if err == nil {
			err = driver.CreateClass(ctx, namespace, class)
		}
		if err != nil {
			return err
		}
		versions, pods := map[string]string{}, make([]*metav1.ObjectMeta, statuses)
		for i := range 5 {
			versions[fmt.Sprint("secret/object-", i)] = fmt.Sprintf("%032x", i)
		}
		for i := range pods {
			pods[i] = &metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("other-", i), UID: types.UID(fmt.Sprint("uid-", i))}
		}
		peaks, err := p.crowd(ctx, []subject{restamp(restampConfig{values: "csi: {enabled: true}"})}, model, func(ctx context.Context, _ *plane) error {
			return inParallel(ctx, writers, pods, func(ctx context.Context, pod *metav1.ObjectMeta) error {
				return driver.Report(ctx, pod, class, versions)
			})
		})
		if err != nil {
			return err
		}
		peakRows(job, ", quiet").add(report.Restamp, peaks[0].quiet)
		peakRows(job, " among the statuses").add(report.Restamp, peaks[0].crowded).resident.AtMostTimes(flatRatio, peaks[0].quiet.resident, "quiet")
		return nil
	})
}

func (p *plane) installDriver(ctx context.Context) (driver csidriver.Driver, err error) {
	files, err := csidriver.CRDs(ctx)
	for _, file := range files {
		if err == nil {
			err = p.cluster.InstallCRD(ctx, file)
		}
	}
	if err == nil {
		config := rest.CopyConfig(p.cluster.Config)
		config.QPS = -1
		driver.Client, err = dynamic.NewForConfig(config)
	}
	return driver, err
}
