package job

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/source/confined"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// SpecOf returns the job that asks an agent to run a request. The caller sets its Namespace, unless the request is
// about one object.
func SpecOf(request op.Request) (Spec, error) {
	var (
		spec Spec
		err  error
	)
	switch r := request.(type) {
	case op.Apply:
		spec = changeSpec(Apply, r.ChangeOptions)
		spec.Release = r.Release
		spec.ReleaseOptions = r.ReleaseOptions
		spec.Decrypted = r.Decrypted
		if r.Chart != nil {
			spec.Chart, err = chartOf(r.Chart)
		} else {
			spec.Manifests, err = manifestsOf(r.Objects)
		}
	case op.Rollback:
		spec = changeSpec(Rollback, r.ChangeOptions)
		spec.Release = r.Release
		spec.ReleaseOptions = r.ReleaseOptions
		spec.Revision = r.Revision
		spec.Fingerprint = r.Fingerprint
	case op.Undo:
		spec = editSpec(Rollback, r.Edit)
		spec.Revision = r.Revision
	case op.SetImage:
		spec = editSpec(SetImage, r.Edit)
		for _, image := range r.Images {
			spec.Images = append(spec.Images, Image(image))
		}
	case op.Restart:
		spec = editSpec(Restart, r.Edit)
	case op.Scale:
		spec = editSpec(Scale, r.Edit)
		spec.Replicas = &r.Replicas
	case op.Drain:
		spec = Spec{Type: Drain, Nodes: r.Nodes, RunOptions: r.RunOptions, DrainOptions: r.DrainOptions}
	case op.Cordon:
		spec = cordonSpec(Cordon, r)
	case op.Uncordon:
		spec = cordonSpec(Uncordon, r.Cordon)
		spec.AllReasons = r.AllReasons
	default:
		err = invalid("an agent cannot run %T", request)
	}
	return spec, err
}

func changeSpec(jobType Type, options op.ChangeOptions) Spec {
	return Spec{Type: jobType, RunOptions: options.RunOptions, FollowOptions: options.FollowOptions}
}

func cordonSpec(jobType Type, r op.Cordon) Spec {
	return Spec{Type: jobType, Nodes: r.Nodes, RunOptions: r.RunOptions, DrainOptions: op.DrainOptions{Reason: r.Reason}}
}

func editSpec(jobType Type, edit op.Edit) Spec {
	spec := changeSpec(jobType, edit.ChangeOptions)
	spec.Namespace = edit.Object.Namespace
	spec.Target = edit.Object.GroupKind().String() + "/" + edit.Object.Name
	return spec
}

// resolved holds the parts of a request that the agent works out, and that a Spec does not hold as they are.
type resolved struct {
	// objects are the parsed Manifests, chart renders the Chart, and object is what the Target names.
	objects     []manifest.Object
	chart       helm.Renderer
	object      manifest.ID
	accepted    time.Time
	checkpoints op.CheckpointStore
}

// request is the inverse of SpecOf. It returns nil for a type of job that this version does not know.
func (s Spec) request(with resolved) op.Request {
	options := op.ChangeOptions{RunOptions: s.RunOptions, FollowOptions: s.FollowOptions}
	edit := op.Edit{Object: with.object, ChangeOptions: options, Checkpoints: with.checkpoints}
	cordon := op.Cordon{Nodes: s.Nodes, Reason: s.Reason, RunOptions: s.RunOptions}
	switch s.Type {
	case Apply:
		return op.Apply{
			Input: op.Input{Objects: with.objects, Chart: with.chart, Decrypted: s.Decrypted}, Release: s.Release,
			ChangeOptions: options, ReleaseOptions: s.ReleaseOptions, Checkpoints: with.checkpoints,
		}
	case Rollback:
		if s.Target != "" {
			return op.Undo{Edit: edit, Revision: s.Revision}
		}
		return op.Rollback{
			Release: s.Release, Revision: s.Revision, Fingerprint: s.Fingerprint,
			ChangeOptions: options, ReleaseOptions: s.ReleaseOptions, Checkpoints: with.checkpoints,
		}
	case SetImage:
		request := op.SetImage{Edit: edit}
		for _, image := range s.Images {
			request.Images = append(request.Images, rollout.Image(image))
		}
		return request
	case Restart:
		return op.Restart{Edit: edit, At: with.accepted}
	case Scale:
		return op.Scale{Edit: edit, Replicas: *s.Replicas}
	case Drain:
		return op.Drain{Nodes: s.Nodes, RunOptions: s.RunOptions, DrainOptions: s.DrainOptions}
	case Cordon:
		return cordon
	case Uncordon:
		return op.Uncordon{Cordon: cordon, AllReasons: s.AllReasons}
	}
	return nil
}

func chartOf(renderer helm.Renderer) (*Chart, error) {
	packed, err := confined.Pack(renderer)
	return (*Chart)(&packed), err
}

// manifestsOf makes one manifest of each object. Each keeps its file and line, so that errors point to the source.
func manifestsOf(objects []manifest.Object) ([]Manifest, error) {
	var manifests []Manifest
	for _, object := range objects {
		content, err := object.MarshalJSON()
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, Manifest{Name: object.File, Line: cmp.Or(object.Line, -1), Content: string(content)})
	}
	return manifests, nil
}

// objects parses the manifests. It opens no file and no URL.
func (s Spec) objects() ([]manifest.Object, error) {
	var (
		objects     []manifest.Object
		inputErrors manifest.Errors
		weight      int
	)
	for i, file := range s.Manifests {
		name := cmp.Or(file.Name, fmt.Sprintf("manifests[%d]", i))
		parsed, err := manifest.Parse(name, []byte(file.Content))
		if more, ok := errors.AsType[manifest.Errors](err); ok {
			inputErrors = append(inputErrors, more...)
		} else if err != nil {
			return nil, invalid("%s: %v", name, err)
		}
		for _, object := range parsed {
			if file.Line != 0 {
				object = manifest.Object{Unstructured: object.Unstructured, File: name, Line: max(file.Line, 0)}
			}
			objects = append(objects, object)
			weight += weightOf(object.Object)
		}
		if weight > mostExpandedBytes {
			return nil, fmt.Errorf("%w: its manifests expand to more than %d MiB", ErrTooLarge, mostExpandedBytes>>20)
		}
		if len(objects) > MostObjects {
			return nil, fmt.Errorf("%w: it has more than %d objects", ErrTooLarge, MostObjects)
		}
	}
	if len(inputErrors) > 0 {
		return nil, inputErrors
	}
	return objects, nil
}
