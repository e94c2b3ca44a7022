"""Writes the flow benchmark's cavity for OpenFOAM, and runs icoFoam on it."""

import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from flow_cavity import Cavity

ENVIRONMENT = {"WM_PROJECT_DIR": "/usr/share/openfoam", **os.environ}
PRESSURE_SOLVERS = {
    "GAMG": "solver GAMG; smoother GaussSeidel;",
    "GAMG-DIC": "solver GAMG; smoother DIC;",
    "PCG": "solver PCG; preconditioner DIC;",
    "PCG-GAMG": "solver PCG; preconditioner {preconditioner GAMG; smoother DIC; nVcycles 1;}",
}
TIME_SCHEMES = {"Euler": "Euler", "backward": "backward", "CN": "CrankNicolson 0.9"}


@dataclass(frozen=True)
class Settings:
    steps: int
    scheme: str = "backward"
    correctors: int = 1
    solver: str = "GAMG"
    reduction: float = 0.5  # of the residual, by each pressure solve
    velocity_reduction: float = 0.01
    tolerance: float = 1e-5
    ranks: int = 2


def write(path: Path, body: str, kind: str = "dictionary") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"FoamFile {{version 2.0; format ascii; class {kind}; object {path.name};}}\n{body}\n")


class Foam:
    """A case with its mesh made, whole and in two halves. The folder keeps it for later runs."""

    def __init__(self, cavity: Cavity, folder: Path) -> None:
        self.cavity, self.folder = cavity, folder
        if not (folder / "complete").exists():
            self.prepare()
            (folder / "complete").touch()

    def prepare(self) -> None:
        cavity, folder = self.cavity, self.folder
        shutil.rmtree(folder, ignore_errors=True)
        self.write_field(
            "U", "volVectorField", "0 1 -1", "(0 0 0)", "noSlip", "fixedValue; value uniform (1 0 0)"
        )
        self.write_field("p", "volScalarField", "0 2 -2", "0", "zeroGradient", "zeroGradient")
        self.write_settings(Settings(steps=1))
        write(folder / "constant/transportProperties", f"nu {cavity.viscosity};")
        # Halves across the slowest axis keep the cells in order.
        halves = "1 2 1" if cavity.dimensions == 2 else "1 1 2"
        write(
            folder / "system/decomposeParDict",
            f"numberOfSubdomains 2; method simple; coeffs {{n ({halves});}}",
        )
        if cavity.mixed:
            self.call("gmshToFoam", str(cavity.mesh_file()))
        else:
            self.write_mesh()
            self.call("blockMesh")
        self.call("decomposePar")

    def call(self, *command: str) -> None:
        with open(self.folder / "log", "w") as log:
            subprocess.run(command, cwd=self.folder, env=ENVIRONMENT, stdout=log, stderr=log, check=True)

    def write_mesh(self) -> None:
        side, solid = self.cavity.side, self.cavity.dimensions == 3
        write(
            self.folder / "system/blockMeshDict",
            "vertices ((0 0 0) (1 0 0) (1 1 0) (0 1 0) (0 0 1) (1 0 1) (1 1 1) (0 1 1));\n"
            f"blocks (hex (0 1 2 3 4 5 6 7) ({side} {side} {side if solid else 1}) simpleGrading (1 1 1));\n"
            "boundary (lid {type wall; faces ((3 7 6 2));}\n"
            "walls {type wall; faces ((0 4 7 3) (1 2 6 5) (0 1 5 4));}\n"
            f"ends {{type {'wall' if solid else 'empty'}; faces ((0 3 2 1) (4 5 6 7));}});",
        )

    def write_field(self, name: str, kind: str, units: str, start: str, wall: str, lid: str) -> None:
        ends = wall if self.cavity.dimensions == 3 else "empty"
        write(
            self.folder / "0" / name,
            f"dimensions [{units} 0 0 0 0]; internalField uniform {start};\n"
            f"boundaryField {{lid {{type {lid};}} walls {{type {wall};}} ends {{type {ends};}}}}",
            kind,
        )

    def write_settings(self, settings: Settings) -> None:
        normal = "corrected" if self.cavity.mixed else "orthogonal"
        write(
            self.folder / "system/controlDict",
            f"startFrom startTime; startTime 0; stopAt endTime; endTime {self.cavity.end};\n"
            f"deltaT {self.cavity.end / settings.steps}; writeInterval {settings.steps};\n"
            "writeControl timeStep; writeFormat binary; runTimeModifiable false;",
        )
        write(
            self.folder / "system/fvSchemes",
            f"ddtSchemes {{default {TIME_SCHEMES[settings.scheme]};}} gradSchemes {{default Gauss linear;}}\n"
            f"divSchemes {{default Gauss linear;}} laplacianSchemes {{default Gauss linear {normal};}}\n"
            f"interpolationSchemes {{default linear;}} snGradSchemes {{default {normal};}}",
        )
        stop = f"tolerance {settings.tolerance}; relTol {settings.reduction};"
        write(
            self.folder / "system/fvSolution",
            f'solvers {{"p.*" {{{PRESSURE_SOLVERS[settings.solver]} {stop}}}\n'
            f"U {{solver smoothSolver; smoother symGaussSeidel; tolerance {settings.tolerance};"
            f" relTol {settings.velocity_reduction};}}}}\n"
            f"PISO {{nCorrectors {settings.correctors}; pRefCell 0; pRefValue 0;}}",
        )

    def run(self, settings: Settings) -> tuple[float, np.ndarray]:
        """The whole command's seconds, and the final velocity. The mesh is made and split beforehand."""
        self.write_settings(settings)
        parts = [self.folder] if settings.ranks == 1 else [self.folder / f"processor{i}" for i in range(2)]
        results = [part / f"{self.cavity.end:g}" for part in parts]
        for result in results:
            shutil.rmtree(result, ignore_errors=True)
        start = time.perf_counter()
        self.call(*(["icoFoam"] if settings.ranks == 1 else ["mpirun", "-n", "2", "icoFoam", "-parallel"]))
        seconds = time.perf_counter() - start
        return seconds, np.concatenate([read_vectors(result / "U") for result in results])


def read_vectors(path: Path) -> np.ndarray:
    count, values = path.read_bytes().split(b"List<vector>", 1)[1].split(b"(", 1)
    return np.frombuffer(values, np.float64, 3 * int(count)).reshape(-1, 3)
