package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestCronJobRunsOnceForEachSettledChange(t *testing.T) {
	ns := newNamespaceWith(t, jobs)
	admin, config := ns.administrator(), ns.configMap("config").save()
	report := ns.runner(cronJob, "report", envFrom(config), runOnChange())
	unasked := ns.runner(cronJob, "unasked", envFrom(config))
	annotated := ns.runner(cronJob, "annotated", envFrom(config), annotation(reloaderAutoKey, "true"))
	config.touch()
	report.wantJobs(0)

	report.inOneSettle(func() { config.change().change() })
	admin.wantWait(0, []string{report.String()}, "cronjob.batch/report: current")
	report.wantJobs(1)
	report.wantOneEvent(corev1.EventTypeNormal, "RolloutStarted", config.ref(), "a Job runs")
	report.wantOneEvent(corev1.EventTypeNormal, "RolloutCompleted")
	wantText(t, ns.kubectl("get", "job", admin.lastJob(report)), "Complete")

	// A new template runs nothing, so the change that came with it still does.
	report.edit(annotation(windowKey, shutWindow()))
	config.change()
	ns.kubectl("set", "image", report.String(), "app=app:2")
	report.wantWaiting("window")
	report.edit(annotation(holdKey, "true"), noAnnotation(windowKey))
	report.wantWaiting("hold")
	ns.private.handOver()
	report.wantJobs(1)
	admin.ask("roll", report.String())
	report.wantJobs(2)
	wantText(t, ns.kubectl("get", "job", admin.lastJob(report), "--output=wide"), "app:2")

	unasked.wantJobs(0)
	annotated.wantJobs(0)
	wantText(t, admin.awaitState(unasked.workload, "not-opted-in", "NotOptedIn").Troubles[0].Command, onChangeKey+"=run")
	wantNoText(t, ns.kubectl("get", "cronjobs,jobs", "--output=yaml"), hashKey)
}

func TestCronJobKeepsToItsConcurrencyPolicy(t *testing.T) {
	ns := newNamespaceWith(t, jobs)
	g, admin, config := ns.gate(), ns.administrator(), ns.configMap("config").save()
	g.setShut(true)
	create := func(name, spec string) *runner {
		r := ns.runner(cronJob, name, envFrom(config), runOnChange(), gated)
		r.patchSpec(spec)
		return r
	}
	allow, forbid := create("allow", `{"concurrencyPolicy":"Allow"}`), create("forbid", `{"concurrencyPolicy":"Forbid"}`)
	replace, suspended := create("replace", `{"concurrencyPolicy":"Replace"}`), create("suspended", `{"suspend":true}`)
	config.change()
	for _, r := range []*runner{allow, forbid, replace} {
		r.wantJobs(1)
	}
	// The controller goes by this list, so no scheduled run starts beside restamp's.
	wantText(t, ns.kubectl("get", forbid.String(), "--output=jsonpath={.status.active}"), admin.lastJob(forbid))
	admin.awaitLines([]string{"status", forbid.String()}, "rolling", "has yet to finish")
	replaced := admin.lastJob(replace)

	config.change()
	allow.wantJobs(2)
	replace.wantJobs(2)
	wantNoText(t, ns.kubectl("get", "jobs"), replaced)
	forbid.wantWaiting("job")
	ns.private.handOver()
	forbid.wantJobs(1)
	if _, stderr, status := admin.run("roll", forbid.String(), "-n", ns.name); status != 1 || !strings.Contains(stderr, "yet to end") {
		t.Errorf("roll exited with %d beside a running Job: %s", status, stderr)
	}
	g.open()
	g.free(forbid.workload)
	forbid.wantJobs(2)

	suspended.wantJobs(0)
	admin.wantWait(1, []string{suspended.String()}, "suspended")
	suspended.patchSpec(`{"suspend":false}`)
	suspended.wantJobs(1)
}

func TestJobRunsAgainAsACopy(t *testing.T) {
	ns := newNamespaceWith(t, jobs)
	g, admin, config := ns.gate(), ns.administrator(), ns.configMap("config").save()
	g.setShut(true)
	migrate := ns.runner(job, "migrate", envFrom(config), runOnChange(), gated)
	original := migrate.live().UID
	config.change()
	migrate.wantWaiting("job")
	migrate.wantJobs(0)
	g.free(migrate.workload)
	migrate.wantJobs(1)

	g.awaitStuck(migrate.workload)
	failed := admin.lastJob(migrate)
	ns.kubectl("patch", "job", failed, "--patch", `{"spec":{"activeDeadlineSeconds":1}}`)
	admin.wantWait(1, []string{migrate.String()}, "the Job "+failed+" has failed")
	migrate.wantOneEvent(corev1.EventTypeWarning, "RolloutFailed", failed)

	g.open()
	config.change()
	admin.wantWait(0, []string{migrate.String()})
	migrate.wantJobs(2)
	if got, want := ns.kubectl("get", "jobs", "--output=name"), "job.batch/migrate\njob.batch/"+admin.lastJob(migrate)+"\n"; got != want || migrate.live().UID != original {
		t.Errorf("the Jobs are\n%swant the original and its latest copy:\n%s", got, want)
	}
}

// A crash cuts restamp off from the API server as one of its writes to a Job or CronJob is stored.
type crash struct {
	// left counts the writes until then.
	left atomic.Int64
	dead atomic.Bool
}

func (c *crash) intercept(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	switch write := r.Method != http.MethodGet && strings.HasPrefix(r.URL.Path, "/apis/batch/") && !r.URL.Query().Has("dryRun"); {
	case c.dead.Load():
		answerInternalError(w)
	case write && c.left.Add(-1) == 0:
		apiServer.ServeHTTP(httptest.NewRecorder(), r)
		c.dead.Store(true)
		answerInternalError(w)
	default:
		apiServer.ServeHTTP(w, r)
	}
}

func TestJobRunsExactlyOnceWhereverRestampDies(t *testing.T) {
	t.Parallel()
	// The writes are the record, the Job, the record again, a CronJob's status or an earlier copy's deletion, the Job's start and the result.
	const writes = 6
	for _, kind := range []workloadKind{cronJob, job} {
		t.Run(string(kind), func(t *testing.T) {
			ns, c := newNamespace(t), &crash{}
			restamp := ns.privateRelease()
			restamp.startBehind(c.intercept, restamp.options(listed("namespaces", ns), jobs), "--leader-elect=false")
			admin, config := ns.administrator(), ns.configMap("config").save()
			r := ns.runner(kind, "task", envFrom(config), runOnChange())
			if kind == cronJob {
				// No finished Job stays to show that it has run.
				r.patchSpec(`{"successfulJobsHistoryLimit":0}`)
			}
			config.change()
			admin.wantWait(0, []string{r.String()})

			for n := 1; n <= writes; n++ {
				c.left.Store(int64(n))
				config.change()
				eventually(t, func() error {
					if !c.dead.Load() {
						return fmt.Errorf("restamp has not come to write %d", n)
					}
					return nil
				})
				restamp.replica().Kill()
				c.dead.Store(false)
				restamp.start()
				admin.wantWait(0, []string{r.String()})
				r.wantJobs(n + 1)
			}
		})
	}
}

func TestReloadersAnnotationsRunJobsWithTheValue(t *testing.T) {
	ns := newNamespaceWith(t, "jobs: {enabled: true, reloader: true}", modes("reloader"))
	config := ns.configMap("config").save()
	auto := withoutLabel(annotation(reloaderAutoKey, "true"))
	nightly, once := ns.runner(cronJob, "nightly", envFrom(config), auto), ns.runner(job, "once", envFrom(config), auto)
	onPods := ns.runner(cronJob, "on-pods", envFrom(config), withoutLabel(podAnnotation(reloaderAutoKey, "true")))
	declines := ns.runner(cronJob, "declines", envFrom(config), auto, annotation(onChangeKey, "none"))
	config.change()
	for r, want := range map[*runner]int{nightly: 1, once: 1, onPods: 1, declines: 0} {
		r.wantJobs(want)
	}
}

func TestChangeThatComesWithNewKeysStillRunsAJob(t *testing.T) {
	ns := newNamespaceWith(t, jobs)
	config := ns.configMap("config").with("second", "x").with("third", "x").save()
	report := ns.runner(cronJob, "report", env(config), runOnChange())
	consume := func(key string) {
		ns.kubectl("set", "env", report.String(), "--from", config.ref(), "--keys", key)
	}
	consume("second")
	report.wantJobs(0)
	report.inOneSettle(func() {
		config.change()
		consume("third")
	})
	report.wantJobs(1)
}
