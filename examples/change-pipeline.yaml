# helmline --pipeline examples/change-pipeline.yaml "Make the failing test pass"
description: Design a change, write it, test it, and commit it once the user agrees.
steps:
  - id: design
    prompt: Read the code that the task touches. Say which files must change, and how.
    tools: [Read, Glob, Grep]

  - id: write
    prompt: Make the change as designed.
    needs: [design]
    tools: [Read, Glob, Grep, Edit, Write]

  - id: validate
    prompt: Run the project's tests. Fail this step if any of them fails.
    needs: [write]
    tools: [Read, Glob, Bash]
    output_schema:
      type: object
      properties:
        command: { type: string }
        tests_passed: { type: integer }
      required: [command, tests_passed]

  - id: apply
    prompt: Commit the change, with a message that says why it was made.
    needs: [write, validate]
    tools: ["Bash(git add *)", "Bash(git commit *)"]
    confirm: true
