import figflow


include: figflow.RULES


rule all:
    default_target: True
    input:
        rules.figures.input,
