package trainjob

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var (
	tuneRun = []string{"tune", "run"}
	// runtimeSettings tie torchtune to the runtime's volume, so the job cannot change them.
	runtimeSettings = []string{"output_dir", "tokenizer.path", "tokenizer.merges_file", "checkpointer.checkpoint_dir"}
)

// isTorchtune reports whether the job leaves the rest of its command to be worked out.
func (t *translation) isTorchtune() bool {
	return t.getMLPolicy().Torch != nil && slices.Equal(t.getTrainer().Command, tuneRun)
}

func isRuntimeSetting(word string) bool {
	key, _, _ := strings.Cut(word, "=")
	return slices.Contains(runtimeSettings, key)
}

func (t mlPolicyTranslator) readTorchtune(job *replicatedJob) {
	args := t.getTrainer().Args
	if i := slices.IndexFunc(args, isRuntimeSetting); i >= 0 {
		t.spec.AddError(trainerPath.Child("args").Index(i), "the runtime sets %s", strings.Join(runtimeSettings, ", "))
	}
	// torchtune-llama3.2-1b names the model llama3_2/1B.
	name := strings.Split(t.source.RuntimeRef.Name, "-")
	if len(name) != 3 {
		t.spec.AddError(specPath.Child("runtimeRef", "name"), "for torchtune, must name the model, as torchtune-llama3.2-1b does")
		return
	}
	model := strings.ReplaceAll(name[1], ".", "_") + "/" + strings.ToUpper(name[2])

	isTrue := func(setting string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return strings.EqualFold(strings.ReplaceAll(arg, " ", ""), setting+"=true") })
	}
	recipe, method := "full", "full"
	if isTrue("model.quantize_base") && !isTrue("model.use_dora") {
		recipe, method = "lora", "qlora"
	} else if slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "model.lora_attn_modules") }) {
		recipe, method = "lora", "lora"
	}
	recipe, config := recipe+"_finetune_", model+"_"+method
	// The distributed recipes work with any number of devices, so they serve an uncertain count.
	devices := t.getAccelerators(job.getMainContainer())
	single := job.parallelism == 1 && (t.getTorchProcessCount(job.getMainContainer()) == "1" || devices.count == 1 && devices.uncertainty == "")
	switch {
	case job.parallelism > 1 && (method != "full" || model != "llama3_3/70B"):
		t.spec.AddError(trainerPath.Child("numNodes"), "must be 1: torchtune has no multi-node configuration for %s", config)
	case method == "qlora" && (model == "qwen2_5/1.5B" || !single && strings.HasPrefix(model, "llama3_2/")):
		t.spec.AddError(trainerPath.Child("args"), "torchtune has no QLoRA configuration for %s on this many devices", model)
	case single:
		recipe, config = recipe+"single_device", config+"_single_device"
	case job.parallelism > 1:
		recipe, config = recipe+"distributed", config+"_multinode"
	default:
		recipe += "distributed"
	}
	job.roles[0].IsTorchtune = true
	job.editPods(func(*corev1.PodTemplateSpec) {
		kept := slices.DeleteFunc(slices.Clone(job.getMainContainer().Command), func(word string) bool { return !isRuntimeSetting(word) })
		job.getMainContainer().Command = slices.Concat(tuneRun, []string{recipe, "--config", config}, kept)
	})
}
