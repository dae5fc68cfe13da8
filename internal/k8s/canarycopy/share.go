package canarycopy

import (
	"fmt"
	"math"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// MostSteps bounds a canary, since each step can last for a whole bake.
const MostSteps = 20

// CheckSteps says what is wrong with a canary's percentages.
func CheckSteps(percentages []int) error {
	if len(percentages) > MostSteps {
		return fmt.Errorf("there are %d steps, and a canary takes at most %d", len(percentages), MostSteps)
	}
	for i, percent := range percentages {
		if percent < 1 || percent > 100 {
			return fmt.Errorf("%d is not a percentage from 1 to 100", percent)
		}
		if i > 0 && percent <= percentages[i-1] {
			return fmt.Errorf("each step must be larger than the one before, and %d follows %d", percent, percentages[i-1])
		}
	}
	return nil
}

// Pods returns how many new pods to run beside the stable ones, so that they make up a percentage of all. It is at least one.
// It is at most as many as there are stable pods, since no stable pod makes way and 90% would take nine times as many.
func Pods(percent int, stable int32) int32 {
	const half = 50
	percent = min(percent, half)
	return max(1, int32(math.Round(float64(stable)*float64(percent)/float64(100-percent))))
}

// Share returns the percentage of the traffic that new pods get beside the stable ones that are ready.
func Share(pods, stable int32) float64 {
	return math.Round(1000*float64(pods)/float64(pods+stable)) / 10
}

// MostUnavailable returns how many of its replicas the Deployment's real rollout may take away at once.
func (d Deployment) MostUnavailable(replicas int32) int32 {
	if d.IsRecreated {
		return replicas
	}
	value, _, _ := unstructured.NestedFieldNoCopy(d.Object.Object, "spec", "strategy", "rollingUpdate", "maxUnavailable")
	if value == nil {
		value = "25%" // This is the server's default.
	}
	// The server has accepted the copy, so the value is a number or a percentage.
	most, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(fmt.Sprint(value))), int(replicas), false)
	return min(int32(most), replicas)
}
