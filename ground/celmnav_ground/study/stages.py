"""The study's stages (the paper's Figure 5). Each gives the pool its jobs, and reads their results from the store."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from celmnav import atomic
from celmnav.pipeline.paper_labels import DELTA_RANGE, LABELLINGS
from celmnav_ground.layers import Layer
from celmnav_ground.shapes.shape import Shape
from celmnav_ground.study.canonical import SHARPNESS, fit_canonical
from celmnav_ground.study.cases import CANONICAL_METHODS, Case
from celmnav_ground.study.cluster import Job, Pool, Shared
from celmnav_ground.study.cnn import fit_cnn
from celmnav_ground.study.export import describe_body, export_and_test
from celmnav_ground.study.findings import search_winners
from celmnav_ground.study.fitting import best_cell, fit_heads, fit_random_heads
from celmnav_ground.study.frames import Dataset, Frames
from celmnav_ground.study.networks import Architecture, unpack, with_head
from celmnav_ground.study.plan import Plan
from celmnav_ground.study.preprocess import render_frames
from celmnav_ground.study.published import TABLE_4
from celmnav_ground.study.results import Fit, Outcome, Results, Trial
from celmnav_ground.study.store import job_key, mesh_digest

FRAMES_A_JOB = 250


def _same(value: Any) -> Any:
    return value


class Stages:
    """Call them in their order here."""

    def __init__(self, plan: Plan, shapes: dict[str, Shape], pool: Pool, models: Path) -> None:
        self.plan, self.config, self.shapes = plan, plan.config, shapes
        self.pool, self.store, self.models = pool, pool.store, models
        self.results = Results(plan.config, plan.bodies, plan.cases)
        self._datasets: dict[str, Shared] = {}
        self._tests: dict[str, Frames] = {}
        self._search_jobs: dict[tuple[str, Architecture, int], Job] = {}
        self._fits: dict[tuple[Case, str], Fit] = {}
        self._counted: set[str] = set()

    def _run(self, stage: str, jobs: Sequence[Job]) -> None:
        self.pool.run(stage, jobs)
        if keys := {job.key for job in jobs} - self._counted:
            self._counted |= keys
            self.results.cpu_s[stage] = sum(float(self.store.load(key, "cpu_s")["cpu_s"]) for key in sorted(keys))

    def _job(
        self, name: str, body: str, function: Callable[..., Any], identity: object = None, /, **arguments: Any
    ) -> Job:
        """A job on a body's dataset. `identity` stands in its key for arguments that are too large to print."""
        dataset = self._datasets[body]
        key = job_key(f"{name}-{body}", dataset.key, identity or arguments)
        return Job(key, partial(function, **arguments), dataset)

    def datasets(self) -> None:
        config = self.config
        jobs: dict[str, list[Job]] = {}
        for body, shape in self.shapes.items():
            mesh = Shared(job_key(f"mesh-{body}", mesh_digest(shape)), partial(partial, _same, shape))
            jobs[body] = []
            for start in range(0, config.frames, FRAMES_A_JOB):
                stop = min(start + FRAMES_A_JOB, config.frames)
                training = min(max(config.train_frames, start), stop)
                arguments = (start, training, stop, config.seed, config.noise_dn)
                work = partial(_render, arguments=arguments)
                jobs[body].append(Job(job_key(f"frames-{body}-{start}", mesh.key, arguments), work, mesh))
        self._run("Datasets", [job for own in jobs.values() for job in own])
        for body, own in jobs.items():
            keys = [job.key for job in own]
            key = job_key(f"dataset-{body}", keys, config.fit_sizes)
            self._datasets[body] = Shared(key, partial(self._dataset_recipe, keys))
            first, skipped = divmod(sum(config.fit_sizes), FRAMES_A_JOB)
            self._tests[body] = Frames.joined([self.store.load(key, *Frames.names()) for key in keys[first:]])[skipped:]

    def _dataset_recipe(self, keys: list[str]) -> Callable[[], Dataset]:
        return partial(Dataset.decoded, [self.store.path(key).read_bytes() for key in keys], self.config.fit_sizes)

    def _heads_job(
        self, body: str, encoder: Architecture, seed: int, depths: dict[str, tuple[int, ...]], sizes: tuple[int, int]
    ) -> Job:
        arguments: dict[str, Any] = {"seed": seed, "depths": depths, "cs": self.config.cs, "sizes": sizes}
        return self._job(f"celm-{encoder}", body, fit_random_heads, architecture=encoder, **arguments)

    def _head(self, key: str, case: Case, architecture: Architecture | None, seed: int) -> Fit:
        stored = self.store.load(key, f"{case.labelling}.errors", "cpu_s")
        errors = stored[f"{case.labelling}.errors"]
        c = self.config.cs[best_cell(errors)[1]]
        return Fit(key, architecture, seed, float(errors.min()), float(stored["cpu_s"]), c)

    def search(self) -> None:
        """Every architecture, seed and C. All five labellings cost next to nothing more than one."""
        config, jobs = self.config, self._search_jobs
        for body in dict.fromkeys(case.body for case in self.plan.searched):
            for encoder, seed in self.plan.encoders:
                depths = dict.fromkeys(LABELLINGS, config.depths)
                jobs[body, encoder, seed] = self._heads_job(body, encoder, seed, depths, config.search_sizes)
        self._run("Search", list(jobs.values()))
        for case in self.plan.searched:
            for encoder, seed in self.plan.encoders:
                (errors,) = self.store.load(jobs[case.body, encoder, seed].key, f"{case.labelling}.errors").values()
                self.results.trials += [
                    Trial(case, encoder.at_depth(config.depths[row]), seed, config.cs[column], float(error))
                    for (row, column), error in np.ndenumerate(errors)
                ]

    def celms(self) -> None:
        """Each case's architecture on all the frames, unless the search has fitted it so already."""
        config, cases = self.config, self.plan.cases
        if config.architectures == "table4":
            chosen = {case: (TABLE_4[str(case)].architecture, config.seed) for case in cases}
        else:
            chosen = {case: (won.architecture, won.seed) for case, won in search_winners(self.results.trials).items()}
        jobs = {}
        for case, (architecture, seed) in chosen.items():
            if config.architectures == "searched" and config.search_sizes == config.fit_sizes:
                jobs[case] = self._search_jobs[case.body, architecture.at_depth(max(config.depths)), seed]
                continue
            depths: dict[str, tuple[int, ...]] = {
                other.labelling: (twin.depth,)
                for other, (twin, its_seed) in chosen.items()
                if (other.body, twin.at_depth(0), its_seed) == (case.body, architecture.at_depth(0), seed)
            }
            deepest = architecture.at_depth(max(depths.values())[0])
            jobs[case] = self._heads_job(case.body, deepest, seed, depths, config.fit_sizes)
        self._run("CELM", list(jobs.values()))
        for case, job in jobs.items():
            self._fits[case, "CELM"] = self._head(job.key, case, *chosen[case])
        self._export("CELM")

    def canonical(self) -> None:
        """The flight pipeline's window and least squares, on the same frames."""
        cases = [case for case in self.plan.cases if case.labelling == DELTA_RANGE and self.config.canonical]
        jobs = {}
        for case in cases:
            for method, known in CANONICAL_METHODS.items():
                arguments: dict[str, Any] = {"known": known, "seed": self.config.seed, "sharpness": SHARPNESS}
                shape = self.shapes[case.body]
                jobs[case, method] = self._job(method, case.body, fit_canonical, arguments, shape=shape, **arguments)
        self._run("Canonical window", list(jobs.values()))
        for (case, method), job in jobs.items():
            stored = self.store.load(job.key, "error", "training_cpu_s", "accepted")
            fit = Fit(job.key, None, self.config.seed, float(stored["error"]), float(stored["training_cpu_s"]))
            self._collect(case, method, fit, job.key, self._tests[case.body][stored["accepted"]])

    def cnns(self) -> None:
        runs = []
        for case in self.plan.with_cnn:
            architecture = self._fits[case, "CELM"].architecture
            for batch_size, rate, seed in self.plan.cnn_settings(case):
                job = self._job(
                    f"cnn-{case.labelling}",
                    case.body,
                    fit_cnn,
                    labelling=case.labelling,
                    architecture=architecture,
                    seed=seed,
                    batch_size=batch_size,
                    learning_rate=rate,
                    epochs=self.config.epochs,
                )
                runs.append((case, job, Fit(job.key, architecture, seed, 0, 0, None, None, batch_size, rate)))
        self._run("CNN", [job for _, job, _ in runs])
        for case, job, fit in runs:
            error, cpu_s, losses = self.store.load(job.key, "error", "cpu_s", "losses").values()
            fit = replace(fit, validation_error=float(error), cpu_s=float(cpu_s), losses=tuple(losses.tolist()))
            self.results.cnn_runs.append((case, fit))
            if (case, "CNN") not in self._fits or fit.validation_error < self._fits[case, "CNN"].validation_error:
                self._fits[case, "CNN"] = fit
        self._export("CNN")

    def hybrids(self) -> None:
        """HCELM takes the encoder of the case's own CNN; HCELM3 that of the best CNN of its reference frame."""
        own = {case: self._fits[case, "CNN"] for case in self.plan.with_cnn}
        donors = {(case, "HCELM"): cnn for case, cnn in own.items()}
        for case in own:
            rivals = (cnn for other, cnn in own.items() if other.frame == case.frame)
            donors[case, "HCELM3"] = min(rivals, key=lambda cnn: cnn.validation_error)
        jobs = {}
        for (case, method), cnn in donors.items():
            encoder = self._cnn_layers(cnn)[:-2]
            users = (other for (other, _), its in donors.items() if (other.body, its) == (case.body, cnn))
            depths = {other.labelling: (len(encoder) // 2,) for other in sorted(users)}
            arguments: dict[str, Any] = {"depths": depths, "cs": self.config.cs, "sizes": self.config.fit_sizes}
            identity = cnn.key, arguments
            jobs[case, method] = self._job("hcelm", case.body, fit_heads, identity, encoder=encoder, **arguments)
        self._run("HCELM", list(jobs.values()))
        for (case, method), cnn in donors.items():
            head = self._head(jobs[case, method].key, case, cnn.architecture, cnn.seed)
            self._fits[case, method] = replace(head, cnn=cnn)
        self._export("HCELM")
        self._export("HCELM3")

    def _cnn_layers(self, cnn: Fit) -> list[Layer]:
        assert cnn.architecture
        return unpack(cnn.architecture, self.store.load(cnn.key, "parameters")["parameters"])

    def _export(self, method: str) -> None:
        jobs = {}
        for case in (case for case in self.plan.cases if (case, method) in self._fits):
            fit = self._fits[case, method]
            assert fit.architecture
            if method == "CNN":
                layers, validation = self._cnn_layers(fit), self.store.load(fit.key, "validation")["validation"]
            else:
                names = f"{case.labelling}.beta", f"{case.labelling}.validation"
                beta, validation = self.store.load(fit.key, *names).values()
                layers = with_head(
                    self._cnn_layers(fit.cnn)[:-2] if fit.cnn else fit.architecture.encoder(fit.seed), beta
                )
            provenance = {"method": method.lower().rstrip("3"), "architecture": str(fit.architecture), "seed": fit.seed}
            jobs[case] = self._job(
                f"model-{case.labelling}",
                case.body,
                export_and_test,
                (fit.key, case.labelling),
                labelling=case.labelling,
                layers=layers,
                validation_outputs=validation,
                body=describe_body(self.shapes[case.body]),
                provenance=provenance,
            )
        self._run(f"Export and test: {method}", list(jobs.values()))
        for case, job in jobs.items():
            self._collect(case, method, self._fits[case, method], job.key, self._tests[case.body])

    def _collect(self, case: Case, method: str, fit: Fit, key: str, test: Frames) -> None:
        model, position_cam_km = self.store.load(key, "model", "position_cam_km").values()
        atomic.write_bytes(self.models / f"{case}-{method.lower()}.onnx", model.tobytes())
        self.results.outcomes[case, method] = Outcome(case, method, fit, test, position_cam_km)


def _render(shape: Shape, arguments: tuple[Any, ...]) -> dict[str, Any]:
    return render_frames(shape, *arguments)
