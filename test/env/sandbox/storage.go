package sandbox

import (
	"context"
	"errors"
	"log"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

const provisioner = "sandbox.landfall.dev/folder"

// startStorage creates the default StorageClass, and gives its claims volumes until the control plane stops. Like the
// default class of most real clusters, it waits for a claim's first pod.
func (c *controlPlane) startStorage(ctx context.Context) error {
	_, err := c.api.StorageV1().StorageClasses().Create(ctx, &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{
			Name: "standard", Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		},
		Provisioner:       provisioner,
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	c.stopStorage = func() {
		cancel()
		<-stopped
	}
	go func() {
		defer close(stopped)
		wait.UntilWithContext(running, c.watchClaims, time.Second)
	}()
	return nil
}

// watchClaims returns at any failure. The next watch starts with every claim that exists, and so tries again.
func (c *controlPlane) watchClaims(ctx context.Context) {
	claims, err := c.api.CoreV1().PersistentVolumeClaims("").Watch(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	defer claims.Stop()
	for event := range claims.ResultChan() {
		claim, ok := event.Object.(*corev1.PersistentVolumeClaim)
		if !ok || claim.Spec.StorageClassName == nil || claim.Annotations["volume.kubernetes.io/storage-provisioner"] != provisioner {
			continue
		}
		name := "pvc-" + string(claim.UID)
		if event.Type == watch.Deleted {
			err = errors.Join(c.api.CoreV1().PersistentVolumes().Delete(ctx, name, metav1.DeleteOptions{}), os.RemoveAll(c.path("volumes", name)))
		} else if claim.Spec.VolumeName == "" {
			err = c.provision(ctx, name, claim)
		}
		if err != nil && !apierrors.IsAlreadyExists(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil {
			log.Printf("sandbox: the volume of claim %s/%s: %v", claim.Namespace, claim.Name, err)
			return
		}
	}
}

// provision makes a volume of a folder that a pod of any user can write to.
func (c *controlPlane) provision(ctx context.Context, name string, claim *corev1.PersistentVolumeClaim) error {
	folder := c.path("volumes", name)
	err := errors.Join(os.MkdirAll(folder, 0o700), os.Chmod(folder, 0o777))
	if err != nil {
		return err
	}
	_, err = c.api.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName:       *claim.Spec.StorageClassName,
			Capacity:               claim.Spec.Resources.Requests,
			AccessModes:            claim.Spec.AccessModes,
			VolumeMode:             claim.Spec.VolumeMode,
			ClaimRef:               &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: folder}},
		},
	}, metav1.CreateOptions{})
	return err
}
