"""Who answers a study's questions, and what their answers are compared with."""

from eqbench.studies.designs.answer_key import AnswerKeyDesign
from eqbench.studies.designs.base import Design
from eqbench.studies.designs.first_person import FirstPersonDesign

DESIGNS = {design.name: design for design in (Design(), FirstPersonDesign(), AnswerKeyDesign())}
