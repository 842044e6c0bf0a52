package bench

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
)

// stopAndCountWatches returns how many watches the process had open. The API server
// does not count them by user, so they are those that end when the process does.
func (in *instance) stopAndCountWatches(ctx context.Context) (float64, error) {
	before, err := in.openWatches(ctx)
	if err != nil {
		return 0, err
	}
	if err := in.stop(ctx); err != nil {
		return 0, err
	}
	after, err := in.openWatches(ctx)
	if err == nil && after >= before {
		err = fmt.Errorf("the API server's metrics show no watch of %s", in.name)
	}
	return before - after, err
}

// openWatches returns the API server's count of all watches, once that has stopped changing.
func (p *plane) openWatches(ctx context.Context) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for previous := -1.0; ; {
		metrics, err := p.client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
		if err != nil {
			return 0, err
		}
		n, err := sumWatches(string(metrics))
		if err != nil || n == previous {
			return n, err
		}
		previous = n
		if err := pause(ctx, idleTime); err != nil {
			return 0, fmt.Errorf("the number of watches keeps changing: %w", err)
		}
	}
}

func sumWatches(metrics string) (sum float64, err error) {
	samples := regexp.MustCompile(`(?m)^apiserver_longrunning_requests\{.*verb="WATCH".*\} (\S+)$`).FindAllStringSubmatch(metrics, -1)
	if len(samples) == 0 {
		return 0, errors.New("the API server's metrics do not count watches")
	}
	for _, sample := range samples {
		n, err := strconv.ParseFloat(sample[1], 64)
		if err != nil {
			return 0, err
		}
		sum += n
	}
	return sum, nil
}
