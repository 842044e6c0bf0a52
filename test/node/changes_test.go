package node

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestChangedSecretReachesTheContainer(t *testing.T) {
	ns := newNamespace(t)
	ns.setSecret("db", values{"password": "first"})
	web := ns.deploy("web", password("db"))
	web.wantCurrent(values{"APP_PASSWORD": "first"})

	ns.setSecret("db", values{"password": "second"})
	web.wantCurrent(values{"APP_PASSWORD": "second"})
	web.wantRevisions(2)
}

func TestChangedFilesReachTheContainer(t *testing.T) {
	ns := newNamespace(t)
	ns.setConfigMap("flags", values{"colour": "red"})
	ns.setConfigMap("routes", values{"home": "a"})
	web := ns.deploy("web", volume("flags", ""), volume("routes", "home"))
	web.wantCurrent(values{"/config/flags/colour": "red", "/config/routes/home": "a"})

	ns.setConfigMap("flags", values{"colour": "blue"})
	web.wantCurrent(values{"/config/flags/colour": "blue", "/config/routes/home": "a"})
	ns.setConfigMap("routes", values{"home": "b"})
	web.wantCurrent(values{"/config/flags/colour": "blue", "/config/routes/home": "b"})
	web.wantRevisions(3)
}

func TestUnconsumedKeyRestartsNothing(t *testing.T) {
	ns := newNamespace(t)
	ns.setSecret("db", values{"password": "first", "other": "1"})
	ns.setConfigMap("routes", values{"home": "a", "other": "1"})
	web := ns.deploy("web", password("db"), volume("routes", "home"))
	witness := ns.deploy("witness", volume("routes", "other"))
	has := values{"APP_PASSWORD": "first", "/config/routes/home": "a"}
	before := web.wantCurrent(has)
	witness.wantCurrent(values{"/config/routes/other": "1"})

	ns.setSecret("db", values{"password": "first", "other": "2"})
	ns.setConfigMap("routes", values{"home": "a", "other": "2"})
	// Its rollout shows that restamp has seen the writes, and that the settle time is over.
	witness.wantCurrent(values{"/config/routes/other": "2"})
	wantSameContainer(t, before, web.wantCurrent(has))
	web.wantRevisions(1)
}

func TestPinnedUndoBringsTheOldConfigBack(t *testing.T) {
	ns := newNamespace(t)
	ns.setConfigMap("flags", values{"colour": "red"})
	web := ns.deploy("web", volume("flags", ""), annotation("restamp.io/pin", "true"))
	web.wantCurrent(values{"/config/flags/colour": "red"})
	ns.setConfigMap("flags", values{"colour": "blue"})
	blue := web.wantCurrent(values{"/config/flags/colour": "blue"})

	ns.kubectl("rollout", "undo", web.String())
	ns.eventually(func(context.Context) error {
		if pods := web.pods(); len(pods) != 1 || pods[0].UID == blue.UID {
			return errors.New("the undo is not over")
		}
		return nil
	})
	// This pod has started while the ConfigMap had the new value.
	web.wantValues(web.pods()[0], values{"/config/flags/colour": "red"})
	web.awaitState("rolled-back")
	web.wantRevisions(2)
}

func TestMissingSecretArrivesWithNoRollout(t *testing.T) {
	ns := newNamespace(t)
	web := ns.deploy("web", password("db"))
	waiting := web.awaitContainer("short of its Secret", func(c corev1.ContainerStatus) bool {
		return c.State.Waiting != nil && c.State.Waiting.Reason == "CreateContainerConfigError"
	})
	web.awaitState("blocked")

	ns.setSecret("db", values{"password": "first"})
	web.awaitState("current")
	if pod := web.wantCurrent(values{"APP_PASSWORD": "first"}); pod.UID != waiting.UID {
		t.Errorf("the pod %s has given way to %s", waiting.Name, pod.Name)
	}
	web.wantRevisions(1)
}

func TestCrashLoopOnABadValueAndItsFix(t *testing.T) {
	ns := newNamespace(t)
	ns.setSecret("db", values{"password": "first"})
	web := ns.deploy("web", password("db"))
	good := web.wantCurrent(values{"APP_PASSWORD": "first"})

	ns.setSecret("db", values{"password": "bad"})
	web.awaitContainer("in a crash loop", func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 })
	web.awaitState("rolling")
	ns.kubectl("patch", web.String(), "--patch", `{"spec":{"progressDeadlineSeconds":1}}`)
	web.awaitState("failed")
	web.wantValues(good, values{"APP_PASSWORD": "first"})

	ns.kubectl("patch", web.String(), "--patch", `{"spec":{"progressDeadlineSeconds":600}}`)
	ns.setSecret("db", values{"password": "mended"})
	web.wantCurrent(values{"APP_PASSWORD": "mended"})
	web.wantRevisions(3)
}
