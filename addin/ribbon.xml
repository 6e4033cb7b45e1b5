<customUI xmlns="http://schemas.microsoft.com/office/2006/01/customui">
  <ribbon>
    <tabs>
      <tab id="cmcore" label="Classical model">
        <group id="study" label="Study">
          <button id="new_study" label="New study" size="large" imageMso="FileNew" onAction="Buttons.OnRibbon"
                  supertip="Make a blank study workbook and open it."/>
          <button id="prepare_grid" label="Prepare grid" size="large" imageMso="TableInsert" onAction="Buttons.OnRibbon"
                  supertip="Add a row to Assessments for each expert and item that has none. No answer is removed."/>
          <button id="import_study" label="Import" imageMso="FileOpen" onAction="Buttons.OnRibbon"
                  supertip="Open an EXCALIBUR, CSV or other study as a new workbook."/>
          <button id="export_study" label="Export" imageMso="FileSaveAs" onAction="Buttons.OnRibbon"
                  supertip="Save the inputs in another format."/>
        </group>
        <group id="elicit" label="Experts">
          <button id="forms" label="Forms" imageMso="FileSendAsAttachment" onAction="Buttons.OnRibbon"
                  supertip="Write one questionnaire for each expert, without the realizations."/>
          <button id="collect" label="Collect" imageMso="Consolidate" onAction="Buttons.OnRibbon"
                  supertip="Read a folder of filled forms into a new copy of this study."/>
        </group>
        <group id="analyse" label="Analyse">
          <button id="check" label="Check" size="large" imageMso="ErrorChecking" onAction="Buttons.OnRibbon"
                  supertip="List every problem, with its cell, on Checks."/>
          <button id="compute" label="Compute" size="large" imageMso="CalculateNow" onAction="Buttons.OnRibbon"
                  supertip="Score the experts, build the decision makers, and do all that Settings asks for."/>
          <button id="robustness" label="Robustness" imageMso="WhatIfAnalysisMenu" onAction="Buttons.OnRibbon"
                  supertip="Compute, and leave out each seed and each expert in turn."/>
          <button id="cross_validation" label="Cross-validation" imageMso="DataValidation" onAction="Buttons.OnRibbon"
                  supertip="Compute, and test out of sample whether performance weights beat equal weights."/>
          <button id="random_experts" label="Random experts" imageMso="Refresh" onAction="Buttons.OnRibbon"
                  supertip="Compute, and test whether the experts differ by more than chance."/>
          <button id="report" label="Report" size="large" imageMso="WebPagePreview" onAction="Buttons.OnRibbon"
                  supertip="Write the results as one web page, with figures."/>
        </group>
        <group id="help" label="Help">
          <button id="self_test" label="Self-test" size="large" imageMso="AcceptInvitation" onAction="Buttons.OnRibbon"
                  supertip="Compute the example in this Excel and compare it with headless mode."/>
        </group>
      </tab>
    </tabs>
  </ribbon>
</customUI>
